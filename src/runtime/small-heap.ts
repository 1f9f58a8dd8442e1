// V8 sizes its heap by the machine's memory, and on a large node would fill ours with garbage before collecting it.
// Set here, the limits hold however the bundle is started.

import { setFlagsFromString } from "node:v8";

setFlagsFromString("--semi-space-growth-factor=1");
setFlagsFromString("--heap-growing-percent=30");
