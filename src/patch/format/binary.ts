// Reads and writes git's binary patches: deflated data in base 85.
import { deflateSync, inflateSync } from "node:zlib";
import { LIMITS } from "../../base/limits.ts";
import type { BinaryChange } from "./model.ts";
import type { PatchReader } from "./reader.ts";

const DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/** Each line starts with one of these letters, which encodes how many bytes the line holds. */
const LENGTHS = DIGITS.slice(10, 62);

export const REMAKE_BINARY = "Make the patch again with `git diff --binary` or `kubegraft patch save`.";

/** Writes one `literal` block of a `GIT binary patch`, which holds a whole file. */
export function writeLiteral(data: Buffer): string {
  const packed = deflateSync(data);
  let text = `literal ${data.length}\n`;
  for (let start = 0; start < packed.length; start += LENGTHS.length) {
    const bytes = packed.subarray(start, start + LENGTHS.length);
    const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
    text += LENGTHS[bytes.length - 1];
    for (let at = 0; at < padded.length; at += 4) {
      const word = padded.readUInt32BE(at);
      for (let power = 4; power >= 0; power--) text += DIGITS[Math.floor(word / 85 ** power) % 85];
    }
    text += "\n";
  }
  return `${text}\n`;
}

export function readBinary(reader: PatchReader): BinaryChange {
  const change = readBlock(reader);
  // The optional second block is the reverse patch. It is checked but not used.
  if (/^(literal|delta) \d+$/.test(reader.peek() ?? "")) readBlock(reader);
  return change;
}

function readBlock(reader: PatchReader): BinaryChange {
  const headerAt = reader.at;
  const damaged = (): Error => reader.error("this binary patch is damaged", REMAKE_BINARY, headerAt);
  const [, kind, size] = reader.accept(/^(literal|delta) (\d+)$/) ?? [];
  if (kind !== "literal" && kind !== "delta") throw damaged();

  reader.countUnpacked(Number(size));
  const chunks: Buffer[] = [];
  while (reader.peek()) chunks.push(decodeLine(reader.take()));
  reader.accept(/^$/);
  try {
    const data = inflateSync(Buffer.concat(chunks), { maxOutputLength: Number(size) + 1 });
    if (data.length === Number(size)) return { kind, data };
  } catch {
    // zlib's checksum catches every damaged digit, and its message would not help.
  }
  throw damaged();
}

function decodeLine(line: string): Buffer {
  const groups = line.slice(1).match(/.{5}/g) ?? [];
  const bytes = Buffer.alloc(groups.length * 4);
  for (const [at, group] of groups.entries()) {
    bytes.writeUInt32BE([...group].reduce((word, digit) => word * 85 + DIGITS.indexOf(digit), 0) >>> 0, at * 4);
  }
  return bytes.subarray(0, LENGTHS.indexOf(line.charAt(0)) + 1);
}

/** Runs git's copy-and-insert instructions. Returns nothing if they do not fit `source`. */
export function applyDelta(source: Buffer, delta: Buffer): Buffer | undefined {
  let at = 0;
  const next = (): number => delta[at++] ?? 0;
  const readSize = (): number => {
    let size = 0;
    for (let [scale, byte] = [1, 0x80]; byte & 0x80; scale *= 128) {
      byte = next();
      size += (byte & 0x7f) * scale;
    }
    return size;
  };
  const readSparse = (present: number): number =>
    [0, 1, 2, 3].reduce((value, byte) => value + (present & (1 << byte) ? next() * 256 ** byte : 0), 0);

  const [sourceSize, size] = [readSize(), readSize()];
  if (sourceSize !== source.length || !(size <= LIMITS.patchedBytes)) return undefined;
  const result = Buffer.alloc(size);
  let length = 0;
  while (at < delta.length) {
    const instruction = next();
    const isCopy = (instruction & 0x80) !== 0;
    const start = isCopy ? readSparse(instruction & 0x0f) : at;
    const count = isCopy ? readSparse((instruction >> 4) & 0x07) || 0x10000 : instruction;
    const from = isCopy ? source : delta;
    if (count === 0 || start + count > from.length || length + count > size) return undefined;
    length += from.copy(result, length, start, start + count);
    if (!isCopy) at += count;
  }
  return length === size ? result : undefined;
}
