import { generateKeyPairSync } from "node:crypto";

/** All workers of an attempt share a host key, which the launcher knows under this name. */
export const HOST_KEY_ALIAS = "worker";

export const KEY_FILES = ["id", "authorized_keys", "host_key", "known_hosts"] as const;

/** Generates the user and host key pairs. They share one Secret, so the halves match even if its create is repeated. */
export function freshKeys(): Record<(typeof KEY_FILES)[number], string> {
  const [user, host] = [keyPair(), keyPair()];
  return {
    id: user.secret,
    authorized_keys: `${user.line}\n`,
    host_key: host.secret,
    known_hosts: `${HOST_KEY_ALIAS} ${host.line}\n`,
  };
}

/** Uses ECDSA, because every OpenSSH reads it from the PEM that Node writes, and FIPS builds allow it. */
function keyPair(): { secret: string; line: string } {
  const { privateKey, publicKey } = generateKeyPairSync("ec", {
    namedCurve: "P-256",
    privateKeyEncoding: { type: "sec1", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "der" },
  });
  const type = "ecdsa-sha2-nistp256";
  // RFC 5656: the type, the curve and the uncompressed point, each after its length. The point ends the DER.
  const fields = [Buffer.from(type), Buffer.from("nistp256"), publicKey.subarray(-65)];
  const blob = Buffer.concat(fields.flatMap((field) => [Buffer.of(0, 0, 0, field.length), field]));
  return { secret: privateKey, line: `${type} ${blob.toString("base64")}` };
}
