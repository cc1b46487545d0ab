import type { AppContext } from '../app/context.js';
import { randomId } from '../app/random-id.js';
import { placeOfData } from '../domain/config.js';
import { dateOf, dayOf, isIsoDate } from '../domain/dates.js';
import { InputError, NotFoundError } from '../domain/errors.js';
import { marketOf } from '../domain/markets/index.js';
import { parseSymbol } from '../domain/markets/symbol.js';
import type { Calendar } from '../domain/markets/types.js';
import { draftEvent, type EventDraft } from '../domain/runs/event.js';
import { MEMORY_KINDS, type Memory, realmOf, USER } from '../domain/team/memory.js';
import { plainLine, quoted } from '../domain/text.js';

/** A note goes into several prompts for each symbol. */
const LONGEST_NOTE = 500;

export interface NoteRequest {
  text: string;
  symbol?: string;
  kind?: string;
  knownAt?: string;
}

const eventOn = ({ id, scope }: Memory, type: string, payload: object): EventDraft =>
  draftEvent({ runId: id, projectId: scope.project, market: scope.market }, 'memory', type, payload);

export async function listMemories(app: AppContext, symbol?: string): Promise<Memory[]> {
  const { config } = app.settings();
  const wanted = symbol === undefined ? undefined : parseSymbol(symbol, config.market);
  const memories = await app.ports.store.memories.list(realmOf(config));
  return memories.filter(({ scope }) => wanted === undefined || scope.symbol === wanted);
}

function startOfDayMs(date: string, calendar: Calendar): number {
  if (isIsoDate(date) && date >= '1970') return calendar.endOfDayMs(dateOf(dayOf(date) - 1));
  throw new InputError(`--known-at is ${quoted(date)}. Write a date such as 2025-05-15, from 1970 on.`);
}

/** A symbol that the data lacks is a typing error, or a note about to land in the wrong scope. */
async function subjectOf(app: AppContext, text?: string): Promise<Pick<Memory['scope'], 'symbol' | 'sector'>> {
  if (text === undefined) return { symbol: null, sector: null };
  const { config } = app.settings();
  const [symbol, source] = [parseSymbol(text, config.market), app.ports.sourceFor(config)];
  if (!(await source.has(symbol))) {
    throw new InputError(
      `${symbol} is not in ${placeOfData(config)}. Check the symbol, or pass the --data that your runs use.`,
    );
  }
  return { symbol, sector: (await source.catalog()).universe.find((stock) => stock.symbol === symbol)?.sector ?? null };
}

/** Checks a note and gives it its envelope. Writes nothing. */
export async function draftNote(app: AppContext, request: NoteRequest): Promise<Memory> {
  const { config } = app.settings();
  const { calendar } = marketOf(config);
  const text = plainLine(request.text);
  if (text === '') throw new InputError('The note is empty. Write its text after "memory add", in quotation marks.');
  if (text.length > LONGEST_NOTE)
    throw new InputError(`The note is ${text.length} characters long. Use at most ${LONGEST_NOTE}.`);
  const kind = MEMORY_KINDS.find((each) => each === (request.kind ?? 'semantic'));
  if (kind === undefined)
    throw new InputError(`--kind is ${quoted(request.kind ?? '')}. Write one of ${MEMORY_KINDS.join(', ')}.`);
  const nowMs = app.ports.nowMs();
  return {
    id: `note-${randomId(6)}`,
    kind,
    scope: { ...realmOf(config), ...(await subjectOf(app, request.symbol)) },
    text,
    source: USER,
    updatedAt: calendar.timestamp(nowMs),
    knownAt: calendar.timestamp(request.knownAt === undefined ? nowMs : startOfDayMs(request.knownAt, calendar)),
  };
}

/** Repeating a note gives the one that is there, unless the repeat would be known sooner. */
export async function addNote(app: AppContext, request: NoteRequest, by: string): Promise<Memory> {
  const { memories } = app.ports.store;
  const memory = await draftNote(app, request);
  const known = await memories.list(memory.scope, { only: 'recallable', knownByMs: Date.parse(memory.knownAt) });
  const same = known.find(
    ({ source, kind, text, scope }) =>
      source === USER && kind === memory.kind && text === memory.text && scope.symbol === memory.scope.symbol,
  );
  if (same !== undefined) return same;
  await memories.add([{ memory, event: eventOn(memory, 'MEMORY_ADDED', { ...memory, by }) }]);
  return memory;
}

/** `forgotten` is empty when it had been forgotten before. */
export async function forgetMemory(
  app: AppContext,
  id: string,
  by: string,
): Promise<{ id: string; forgotten: string[] }> {
  const { memories } = app.ports.store;
  const found = (await memories.get([id])).get(id);
  if (found === undefined)
    throw new NotFoundError(`There is no memory ${quoted(id)}. "bullpen memory list" shows the ids.`);
  return { id, forgotten: await memories.forget(id, (ids) => eventOn(found.memory, 'MEMORY_FORGOTTEN', { ids, by })) };
}
