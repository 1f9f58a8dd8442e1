/** Returns a gate that lets at most `width` tasks run at once. Of those that wait, the heaviest and earliest is next. */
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

/** The value under a key, made on first use. */
export function remember<Key, T>(memory: Map<Key, T>, key: Key, make: () => T): T {
  if (!memory.has(key)) memory.set(key, make());
  return memory.get(key) as T;
}
