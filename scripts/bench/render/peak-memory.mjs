// Preloaded into the CLI, to print the most memory that it held, in bytes.
process.on("exit", () => console.error(`peak-memory ${process.resourceUsage().maxRSS * 1024}`));
