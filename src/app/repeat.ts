/** Does `work` now, and again `pauseMs` after each end. Returns the function that stops it and waits for the last. */
export function repeat(
  pauseMs: number,
  work: () => Promise<unknown>,
  onError: (error: unknown) => void,
): () => Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;
  const round = async (): Promise<void> => {
    await work().catch(onError);
    if (stopped) return;
    timer = setTimeout(() => {
      current = round();
    }, pauseMs);
  };
  let current = round();
  return () => {
    stopped = true;
    clearTimeout(timer);
    return current;
  };
}
