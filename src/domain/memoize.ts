const MOST_KEPT = 10_000;

/** A pure function that keeps its answers. It starts afresh when it is full, so a long-lived worker does not grow. */
export function memoize<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    const kept = known.get(key);
    if (kept !== undefined) return kept;
    if (known.size === MOST_KEPT) known.clear();
    const value = compute(key);
    known.set(key, value);
    return value;
  };
}

/** The same for a function of an object that is never changed. An answer is kept for as long as its object is. */
export function memoizeFor<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    const kept = known.get(key);
    if (kept !== undefined) return kept;
    const value = compute(key);
    known.set(key, value);
    return value;
  };
}
