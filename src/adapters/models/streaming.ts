import { messageOf } from '../../domain/errors.js';
import { CallError, withoutKey } from './failure.js';
import type { CallOptions, Generated, SdkModel } from './providers.js';
import { MOST_REPLY_BYTES, tooLarge } from './transport.js';

/** Passes text on, but holds back an end that could be the start of the key until the next piece shows. */
function keyless(key: string, onText: (text: string) => void): (piece: string) => void {
  const forms = [key, key.replaceAll('/', '\\/')];
  let held = '';
  return (piece) => {
    const text = withoutKey(held + piece, key);
    let safe = Math.max(0, text.length - 2 * key.length);
    while (safe < text.length && !forms.some((form) => form.startsWith(text.slice(safe)))) safe++;
    held = text.slice(safe);
    if (safe > 0) onText(text.slice(0, safe));
  };
}

/** The SDK wraps what the transport throws in the middle of a body. */
function unwrapped(error: unknown): unknown {
  for (let cause = error; cause instanceof Error; cause = cause.cause) if (cause instanceof CallError) return cause;
  return error;
}

/** Asks for the reply in pieces, and gives what asking for it whole would have given. */
export async function streamed(
  model: SdkModel,
  options: CallOptions,
  key: string,
  onText: (text: string) => void,
): Promise<Generated> {
  const show = keyless(key, onText);
  const content: Generated['content'] = [];
  let bytes = 0;
  try {
    for await (const part of (await model.doStream(options)).stream) {
      // One provider's package calls a stream that merely stopped an error of format.
      if (part.type === 'error' && !/without a finish reason/.test(messageOf(part.error))) throw part.error;
      if (part.type === 'tool-call') content.push(part);
      if ('delta' in part) bytes += Buffer.byteLength(part.delta);
      if (bytes > MOST_REPLY_BYTES) throw tooLarge();
      if (part.type === 'text-delta') {
        content.push({ type: 'text', text: part.delta });
        show(part.delta);
      }
      if (part.type !== 'finish') continue;
      // The SDK finishes a stream that broke off too, but with no reason. So does a blocked prompt, which has usage.
      const { finishReason, usage } = part;
      const wasBlocked = bytes === 0 && Boolean(usage.inputTokens.total);
      // The Responses API gives a reason only for a reply that is incomplete, and usage only at the end.
      const isWhole = model.provider.endsWith('.responses') && Boolean(usage.inputTokens.total);
      if (finishReason.raw !== undefined || wasBlocked || isWhole) return { content, finishReason, usage };
    }
  } catch (error) {
    throw unwrapped(error);
  }
  throw new CallError('network', 'the reply broke off before its end');
}
