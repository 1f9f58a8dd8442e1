import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { KubegraftError } from "../../base/errors.ts";
import type { Notify } from "../../base/notice.ts";
import {
  type AppChart,
  type AppInput,
  type AppOutput,
  DRIVEN,
  decodeMessage,
  encodeMessage,
} from "../../constructs/app-protocol.ts";
import { APP_FILE } from "../../project/layout.ts";
import { run } from "../../system/process.ts";

/** The app stopped. With a package to blame, only that package is held back. */
export class AppError extends KubegraftError {
  package: string | undefined;
}

export type AppRunner = (input: AppInput, notify: Notify) => Promise<readonly AppChart[]>;

/** Runs `charts/main.ts` in a process of its own, so that nothing it imports is ever cached. */
export function appRunner(root: string): AppRunner {
  return async (input, notify) => {
    const tsx = pathToFileURL(createRequire(import.meta.filename).resolve("tsx")).href;
    const result = await run(process.execPath, ["--import", tsx, APP_FILE], {
      cwd: root,
      env: { ...process.env, [DRIVEN]: "1" },
      input: encodeMessage(input),
      timeoutSeconds: 600,
    });
    const { message, text } = decodeMessage<AppOutput>(result.stdout.toString());
    if (message && "failure" in message) {
      const { failure } = message;
      throw Object.assign(new AppError("app-failed", failure.message, { place: failure.place ?? APP_FILE }), {
        package: failure.package,
      });
    }
    if (!result.ok)
      throw new AppError("app-failed", `the app failed:\n${withoutStack(result.stderr)}`, { place: APP_FILE });
    if (message === undefined) {
      throw new AppError("app-failed", "the app ended without a result", {
        place: APP_FILE,
        hint: 'Make it with `new App()` from "kubegraft", and end it with `app.synth()`.',
      });
    }
    const printed = (text + result.stderr).trim();
    if (printed) notify({ level: "notice", message: `${APP_FILE}: ${printed}` });
    return message.charts;
  };
}

/** Node prints an uncaught error between the source line that threw it and a stack. */
function withoutStack(stderr: string): string {
  return (/^\w*Error\b.*(\n(?!\s+at ).+)*/m.exec(stderr)?.[0] ?? stderr).trim();
}
