// V8 sizes its heap by the machine's memory, so on a large node it would let garbage pile up before collecting it. The
// flags are set in code so that they apply however the bundle is started.

import { setFlagsFromString } from "node:v8";

setFlagsFromString("--semi-space-growth-factor=1");
setFlagsFromString("--heap-growing-percent=30");
