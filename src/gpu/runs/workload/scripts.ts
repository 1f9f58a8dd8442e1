// The shell scripts of the check containers. They are constants: data reaches them only as arguments.

/** Arguments: the command line of sshd. */
export const SERVE = `mkdir -p /run/sshd && exec "$@"`;

/** Arguments: the hostfile, ssh's configuration, and the seconds to wait. */
export const WAIT_FOR_WORKERS = `
command -v ssh > /dev/null || { echo "the image has no ssh"; exit 127; }
limit=$(( $(date +%s) + $3 ))
while read -r host _; do
  said=
  until error=$(ssh -n -F "$2" "$host" true 2>&1); do
    [ "$error" = "$said" ] || echo "waiting for $host: $error"
    said=$error
    [ "$(date +%s)" -lt "$limit" ] || { echo "worker unreachable: $host"; exit 1; }
    sleep 1
  done
  echo "reached $host"
done < "$1"
`;

/** Arguments: mpirun's command line. Run by its full path, mpirun looks for its daemon at that path on the workers. */
export const LAUNCH = `
mpirun=$(command -v "$1") || { echo "$1: not found"; exit 127; }
shift
export LD_LIBRARY_PATH="\${LD_LIBRARY_PATH-}"
exec "$mpirun" "$@"
`;

/** Arguments: the command line of dcgmi. */
export const WITH_HOST_ENGINE = `nv-hostengine > /dev/null && exec "$@"`;

export function script(name: string, text: string): string[] {
  return ["/bin/sh", "-c", text, name];
}
