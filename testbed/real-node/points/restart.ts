import assert from "node:assert/strict";
import { GROUP } from "../../../src/api/names.ts";
import { NODES } from "../../../src/kube/resources.ts";
import { until } from "../../cluster/until.ts";
import type { Guest } from "../guest.ts";
import { QUIET_UNIT, SAMPLE_SERVICE } from "../guest-files.ts";
import { history } from "../history.ts";
import { bootIdOf, change, propertyOf } from "./node-changes.ts";
import type { Point } from "./point.ts";

const { unit, setting, copy, fatal } = SAMPLE_SERVICE;

export const restart: Point = {
  name: "restart",
  claim: "a NodeConfig restarts a real unit, with no drain and no reboot",
  async prove(site) {
    const [guest] = site.guests;
    const nodes = await history(site, NODES, { fieldSelector: `metadata.name=${guest.name}` });
    const [boot, pid] = [await bootIdOf(guest), await propertyOf(guest, unit, "MainPID")];

    const { actions } = await change(site, guest, "greeting", { files: [{ path: setting, content: "welcome\n" }] });
    assert.deepEqual(actions, [`Restart:${unit}`]);
    assert.equal(await guest.run("cat", copy), "welcome");
    const newPid = await propertyOf(guest, unit, "MainPID");
    assert(![pid, "0"].includes(newPid), `${unit} was not restarted`);
    assert.equal(await bootIdOf(guest), boot);
    assert(!nodes.some(({ spec }) => spec?.unschedulable), "the node was cordoned");
    const avoided = await until(() => nodes.at(-1)?.metadata.annotations?.[`${GROUP}/reboot-avoided`]);
    return [`${unit} went from process ${pid} to ${newPid}, and read the new file`, `reboot-avoided: ${avoided}`];
  },
};

export const rollback: Point = {
  name: "rollback",
  claim: "a file that kills its service is taken back, and a corrected one lifts the halt",
  async prove(site) {
    const [guest] = site.guests;
    const greet = (word: string) => ({ files: [{ path: setting, content: `${word}\n` }] });
    const before = await guest.run("cat", setting);

    const { message } = await change(site, guest, "greeting", greet(fatal), "Failed");
    assert.match(message ?? "", /The node was restored\.$/);
    assert.deepEqual([await guest.run("cat", setting), await guest.run("cat", copy)], [before, before]);
    assert.equal(await propertyOf(guest, unit, "ActiveState"), "active");

    await change(site, guest, "greeting", greet("corrected"));
    assert.equal(await guest.run("cat", copy), "corrected");
    return [`${message}`];
  },
};

export const noReload: Point = {
  name: "no-reload",
  claim: "enabling a unit does not reload systemd, even where it has an init script too",
  async prove(site) {
    const [guest] = site.guests;
    const before = await reloadsOf(guest);
    const { actions } = await change(site, guest, "quiet", { units: [{ name: QUIET_UNIT, enabled: true }] });
    assert.deepEqual(actions, ["None"]);
    assert.equal(await guest.run("systemctl", "is-enabled", QUIET_UNIT), "enabled");
    assert.equal(await reloadsOf(guest), before, "systemd was reloaded");

    await guest.run("systemctl", "--no-reload", "enable", QUIET_UNIT);
    await until(async () => (await reloadsOf(guest)) > before, { what: "a plain systemctl to reload systemd" });
    return ["no reload in the journal; a plain `systemctl --no-reload enable` of the same unit causes one"];
  },
};

async function reloadsOf(guest: Guest): Promise<number> {
  return (await guest.run("journalctl", "--boot", "--output=cat", "_PID=1")).match(/^Reloading\./gm)?.length ?? 0;
}
