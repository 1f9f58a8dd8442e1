import { expect, it } from "vitest";
import { openText } from "../../../src/base/file-text.ts";

const open = (data: Buffer) => openText({ data, executable: false });

it.each<[string, (text: string) => Buffer]>([
  ["UTF-8", (text) => Buffer.from(text)],
  ["UTF-8 with a mark and CRLF", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
  ["UTF-16LE", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["UTF-16BE", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ["Latin-1 with CR alone", (text) => Buffer.from(text.replaceAll("\n", "\r"), "latin1")],
])("a file saved as %s reads like a clean one, and keeps its form through an edit", (_, save) => {
  const opened = open(save("a: café\n"));
  expect(opened?.text).toBe("a: café\n");
  expect(opened?.withText("a: thé\nb: 1\n").data).toEqual(save("a: thé\nb: 1\n"));
});

it.each(["fffe41", "efbbbf80", "8081"])("the bytes %s, which are not valid Unicode, survive an edit", (hex) => {
  const opened = open(Buffer.from(hex, "hex"));
  expect(opened?.withText(opened.text).data.toString("hex")).toBe(hex);
});

it("a file with a NUL character is binary", () => {
  expect(open(Buffer.from("a\0b"))).toBeUndefined();
});
