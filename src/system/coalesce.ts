/** Runs `work` one at a time. Each call gets the result of a run that starts after it, and calls share that run. */
export function coalesce<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<Result> | undefined;
  const start = (): Promise<Result> => {
    next = undefined;
    return (running = work());
  };
  return () => (next ??= running.then(start, start));
}
