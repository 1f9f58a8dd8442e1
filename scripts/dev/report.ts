import { indent } from "../../src/base/text.ts";

/** One step of the loop. Further lines stand below the first. */
export function report(topic: string, text: string): void {
  const time = new Date().toTimeString().slice(0, 8);
  const heading = `${time} ${topic.padEnd(10)} `;
  console.log(heading + indent(text.trimEnd(), " ".repeat(heading.length)).trimStart());
}
