import { generateX25519Identity, identityToRecipient } from "age-encryption";

export async function ageKeys() {
  const key = await generateX25519Identity();
  return { key, recipient: await identityToRecipient(key) };
}
