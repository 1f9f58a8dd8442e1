// Node can read certificates and cannot make them, so this file writes the few DER structures of RFC 5280 itself.

import { generateKeyPairSync, type KeyObject, randomBytes, sign, X509Certificate } from "node:crypto";

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (hex: string): Buffer => der(0x06, Buffer.from(hex, "hex"));
const TRUE = der(0x01, Buffer.of(0xff));
const ECDSA_WITH_SHA256 = sequence(oid("2a8648ce3d040302"));
const COMMON_NAME = oid("550403");
const BASIC_CONSTRAINTS = oid("551d13");
const ALTERNATIVE_NAMES = oid("551d11");
const VALIDITY = sequence(der(0x17, Buffer.from("200101000000Z")), der(0x18, Buffer.from("20991231000000Z")));
const AUTHORITY_NAME = "stand-in authority";

const authority = generateKeyPairSync("ec", { namedCurve: "P-256" });

/** The stand-ins of one process share this certificate authority. */
export const AUTHORITY = certify(
  AUTHORITY_NAME,
  authority.publicKey,
  sequence(BASIC_CONSTRAINTS, TRUE, der(0x04, sequence(TRUE))),
);

export function issue(hosts: readonly string[]): KeyPair {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const names = sequence(...hosts.map((host) => der(0x82, Buffer.from(host))));
  return {
    cert: certify("stand-in", publicKey, sequence(ALTERNATIVE_NAMES, der(0x04, names))),
    key: privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}

function certify(subject: string, publicKey: KeyObject, extension: Buffer): string {
  const body = sequence(
    der(0xa0, der(0x02, Buffer.of(2))),
    der(0x02, Buffer.of(1), randomBytes(8)),
    ECDSA_WITH_SHA256,
    distinguishedName(AUTHORITY_NAME),
    VALIDITY,
    distinguishedName(subject),
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(extension)),
  );
  const signature = der(0x03, Buffer.of(0), sign("sha256", body, authority.privateKey));
  return new X509Certificate(sequence(body, ECDSA_WITH_SHA256, signature)).toString();
}

function distinguishedName(name: string): Buffer {
  return sequence(der(0x31, sequence(COMMON_NAME, der(0x0c, Buffer.from(name)))));
}

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const { length } = content;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.of(tag, ...size), content]);
}
