/** A failure that a user can act on. Its message names the cause and the cure, and is shown without a stack. */
export class BullpenError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** The user's config, flags or files are at fault: exit status 2. */
export class InputError extends BullpenError {
  constructor(message: string) {
    super('bad_input', message);
  }
}

/** Returns an `InputError` instead of throwing it, for a caller that goes on with its other inputs. */
export function orRefusal<Value>(work: () => Value): Value | InputError {
  try {
    return work();
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

/** Bad input that names something which is not there. */
export class NotFoundError extends InputError {}

/** Bad input that is at odds with what has happened already. */
export class ConflictError extends InputError {}

/** Something outside is down or busy, and the same call may work later. Every other `BullpenError` is final. */
export class UnavailableError extends BullpenError {}

/** For what a workflow knows of and the store does not. It is final, so the workflow ends. */
export function failBehind(missing: string): never {
  const cure = 'Run "bullpen reconcile" before ordering again.';
  throw new BullpenError('store_behind', `The store lacks ${missing}, as after an older backup is restored. ${cure}`);
}

/** The store is down, full, locked or damaged. */
export const isStoreFault = (error: unknown): error is BullpenError =>
  error instanceof BullpenError && /^store_(unavailable|damaged|refused)$/.test(error.code);

export function failInvariant(message: string): never {
  throw new BullpenError('invariant', `Internal error: ${message}. Please report this with the run id.`);
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
