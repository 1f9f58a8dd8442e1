// Schemas for names on a host. They end up in paths, command lines and shell files, so each must match in full.

import { z } from "zod";
import { withRules } from "./fields.ts";

/** A path segment that is not empty, `.` or `..`. The API server's regular expressions have no lookahead. */
const SEGMENT = String.raw`/(\.?[^/.\x00-\x1f]|\.\.[^/\x00-\x1f])[^/\x00-\x1f]*`;
const UNCLEAN = "must be an absolute path without //, . or .. and with no slash at its end";

function cleanPath(pattern: string): z.ZodString {
  // `kubegraft check` can test the pattern offline. The CEL rule gives a kubectl user a readable message.
  return withRules(z.string().max(512).regex(new RegExp(pattern), UNCLEAN), {
    rule: "self == '/' || self.startsWith('/') && !(self + '/').matches('/[.]{0,2}/')",
    message: UNCLEAN,
  });
}

export const filePath = cleanPath(`^(${SEGMENT})+$`);
export const pathPattern = cleanPath(`^(/|(${SEGMENT})+)$`);

const UNIT_TYPES = "service|socket|device|mount|automount|swap|target|path|timer|snapshot|slice|scope";

function unitNamed(characters: string): z.ZodString {
  const pattern = new RegExp(`^[${characters}]+(@[${characters}]*)?\\.(${UNIT_TYPES})$`);
  return z.string().max(255).regex(pattern, "must be the name of a systemd unit, such as containerd.service");
}

export const unitName = unitNamed(String.raw`a-zA-Z0-9:_.\\-`);
export const unitPattern = unitNamed(String.raw`a-zA-Z0-9:_.*\\-`);

export const dropInName = z
  .string()
  .max(255)
  .regex(/^[a-zA-Z0-9_][a-zA-Z0-9_.-]*\.conf$/, "must be a file name that ends in .conf");

export const userName = z
  .string()
  .max(32)
  .regex(/^[a-zA-Z_][a-zA-Z0-9_.-]*$/, "must be a user name");

/** A line of `authorized_keys`: options if any, the key's type, the key, and a comment if any. */
export const sshKey = z
  .string()
  .max(8192)
  .regex(
    /^([^#\s][^\r\n]* )?(ssh|ecdsa|sk)-[a-z0-9@.-]+ [A-Za-z0-9+/]+={0,2}([ \t][^\r\n]*)?\r?\n?$/,
    "must be one public key, as a line of authorized_keys",
  );

export const kernelArgument = z
  .string()
  .max(512)
  .regex(
    /^[a-zA-Z0-9_][a-zA-Z0-9_.-]*(=[a-zA-Z0-9_.,:/=@+%^-]*)?$/,
    "must be name or name=value, without spaces or quotes",
  );

/** An octal string, or a number as in a Pod's volumes. Numbers end at 0777, which catches a 644 meant as octal. */
export const fileMode = withRules(
  z
    .union([z.int().min(0).max(0o777), z.string().regex(/^0?[0-7]{3,4}$/)])
    .meta({ "x-kubernetes-int-or-string": true, maxLength: 5 }),
  {
    rule: "type(self) == int ? self >= 0 && self <= 511 : self.matches('^0?[0-7]{3,4}$')",
    message: 'must be octal and in quotes, such as "0644"',
  },
);
