// Stand-ins for the programs that the agent runs on a node. They are shell scripts, which start quickly enough for
// twenty agents at once. Each script lives in HOST/bin, works on HOST/root, and logs its command line to HOST/commands.

const RECORD = `#!/bin/sh
host=\${0%/bin/*}
root=$host/root
line="\${0##*/}\${1+ $*}"
printf '%s\\n' "$line" >> "$host/commands"
if [ -f "$host/faults/$line" ]; then . "$host/faults/$line"; fi
`;

export const SYSTEMCTL = `${RECORD}
for unit; do :; done
wants=$root/etc/systemd/system/multi-user.target.wants
file=
for folder in usr/lib etc; do
  case $unit in *@?*.*) if [ -f "$root/$folder/systemd/system/\${unit%%@*}@.\${unit##*.}" ]; then
    file=$folder/systemd/system/\${unit%%@*}@.\${unit##*.}; fi;; esac
  if [ -f "$root/$folder/systemd/system/$unit" ]; then file=$folder/systemd/system/$unit; fi
done
need_file() { [ -n "$file" ] || { echo "Unit file $unit does not exist." >&2; exit 1; }; }
installable() { grep -q '^\\[Install\\]' "$root/$file"; }
masked() { [ -L "$root/etc/systemd/system/$unit" ] && [ "$(readlink "$root/etc/systemd/system/$unit")" = /dev/null ]; }
# As on Debian, where update-rc.d keeps an init script in step and then reloads systemd.
sysv() { if [ -z "$SYSTEMCTL_SKIP_SYSV" ] && [ -f "$root/etc/init.d/\${unit%.service}" ]; then "$0" daemon-reload; fi; }
case $1 in
  is-enabled)
    if masked; then echo masked; exit 1; fi
    [ -n "$file" ] || { echo "Failed to get unit file state for $unit: No such file or directory" >&2; exit 1; }
    if [ -L "$wants/$unit" ]; then echo enabled; elif installable; then echo disabled; exit 1; else echo static; fi;;
  enable) need_file; sysv; if installable; then ln -sf "/$file" "$wants/$unit"; fi;;
  disable) need_file; sysv; rm -f "$wants/$unit";;
  show)
    if [ -n "$file" ]; then echo LoadState=loaded; else echo LoadState=not-found; fi
    printf 'ActiveState=active\\nSubState=running\\nResult=success\\n';;
  is-system-running) echo running;;
  reboot) : > "$host/reboot-requested";;
  restart|reload|stop|daemon-reload|reset-failed) ;;
  *) echo "Unknown command verb $1." >&2; exit 1;;
esac
`;

/** The stand-in for update-grub sources the drop-ins as shell scripts, as the real program does. */
export const UPDATE_GRUB = `${RECORD}
for file in "$root/etc/default/grub" "$root"/etc/default/grub.d/*.cfg; do
  if [ -f "$file" ]; then . "$file"; fi
done
set -f
echo $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT > "$root/boot/arguments"
`;

/** The stand-in for grubby lets an added argument replace others of the same name, as the real program does. */
export const GRUBBY = `${RECORD}
set -f
read -r current < "$root/boot/arguments"
add= remove=
for option; do case $option in
  --info=*) printf 'index=0\\nargs="%s"\\n' "$current"; exit;;
  --args=*) add=\${option#*=};;
  --remove-args=*) remove=\${option#*=};;
esac; done
kept=
for word in $current; do
  for other in $remove; do case $word in "$other"|"$other"=*) continue 2;; esac; done
  for other in $add; do if [ "\${word%%=*}" = "\${other%%=*}" ]; then continue 2; fi; done
  kept="$kept $word"
done
echo $kept $add > "$root/boot/arguments"
`;

export const GETENT = `${RECORD}
for user; do :; done
while IFS= read -r entry; do
  if [ "\${entry%%:*}" = "$user" ]; then printf '%s\\n' "$entry"; exit; fi
done < "$root/etc/passwd"
exit 2
`;

export const ONLY_RECORDED = RECORD;
