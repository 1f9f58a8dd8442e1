import { indent } from "../../src/base/text.ts";

/** Prints a message of the dev loop after the time and a topic. Further lines are indented below the first. */
export function report(topic: string, text: string): void {
  const time = new Date().toTimeString().slice(0, 8);
  const heading = `${time} ${topic.padEnd(10)} `;
  console.log(heading + indent(text.trimEnd(), " ".repeat(heading.length)).trimStart());
}
