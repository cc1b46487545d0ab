import { InputError } from '../domain/errors.js';
import { plainLine } from '../domain/text.js';

export interface Signature {
  by: string;
  reason: string | null;
}

/** A person's name and words, as they go on the record. */
export function signatureOf(by: string, reason = ''): Signature {
  const name = plainLine(by);
  if (name === '' || name.length > 100)
    throw new InputError('A name of 1 to 100 characters is needed. Pass it with --by.');
  if (reason.length > 1000) throw new InputError('The reason is over 1,000 characters long. Shorten it.');
  return { by: name, reason: plainLine(reason) || null };
}
