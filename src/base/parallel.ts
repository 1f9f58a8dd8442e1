/** Returns a gate that runs at most `width` tasks at once. Waiting tasks start by weight, then in order of arrival. */
export function limiter(width: number): <T>(task: () => Promise<T>, weight?: number) => Promise<T> {
  const waiting: { weight: number; start: () => void }[] = [];
  let running = 0;
  return async (task, weight = 0) => {
    const place = waiting.findLastIndex((other) => other.weight >= weight) + 1;
    if (running < width) running++;
    else await new Promise<void>((start) => waiting.splice(place, 0, { weight, start }));
    try {
      return await task();
    } finally {
      const next = waiting.shift();
      if (next) next.start();
      else running--;
    }
  };
}

/** Returns the value that `memory` has for `key`, and makes and stores it on first use. */
export function remember<Key, T>(memory: Map<Key, T>, key: Key, make: () => T): T {
  if (!memory.has(key)) memory.set(key, make());
  return memory.get(key) as T;
}
