// Moves the clock of each process that is started with `clockAt`'s variables. Only then has this module a query.
const offsetMs = Number(new URL(import.meta.url).searchParams.get('offsetMs'));

if (offsetMs) {
  const realNow = Date.now;
  Date.now = () => realNow() + offsetMs;
  globalThis.Date = new Proxy(Date, {
    construct: (Real, args, target) => Reflect.construct(Real, args.length > 0 ? args : [Date.now()], target),
  });
}

/** A clock that runs on from `time`: for this process, and as variables for the programs that it starts. */
export function clockAt(time) {
  const shiftMs = new Date(time).getTime() - Date.now();
  return {
    nowMs: () => Date.now() + shiftMs,
    env: { NODE_OPTIONS: `--import=${import.meta.url}?offsetMs=${shiftMs}` },
  };
}
