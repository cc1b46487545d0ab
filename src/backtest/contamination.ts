import { type ModelUse, timeWeighted } from '../domain/backtest.js';
import type { Rate } from '../domain/data/types.js';
import type { IsoDate } from '../domain/dates.js';
import { allModels, type Models, modelName } from '../domain/models/config.js';
import { cashReturnsOn, metricsOf } from './metrics.js';
import type { Trace } from './trace.js';

/** Whether any of the models may have read about this day. Null: a cutoff is unknown. */
export function isContaminated(date: IsoDate, models: Models): boolean | null {
  const cutoffs = allModels(models).map(({ trainingCutoff }) => trainingCutoff);
  if (cutoffs.some((cutoff) => cutoff && date <= cutoff)) return true;
  return cutoffs.every(Boolean) ? false : null;
}

type Contamination = Pick<ModelUse, 'cutoffs' | 'contaminatedDays' | 'afterCutoff'>;

export function contaminationOf({ days }: Trace, models: Models, rates: Rate[]): Contamination {
  const clean = days.filter(({ date }) => isContaminated(date, models) === false);
  const cashReturns = cashReturnsOn(
    clean.map(({ date }) => date),
    rates,
  );
  const cutoffs = allModels(models).map((spec) => ({ model: modelName(spec), trainingCutoff: spec.trainingCutoff }));
  return {
    cutoffs: [...new Map(cutoffs.map((entry) => [JSON.stringify(entry), entry])).values()],
    contaminatedDays: days.filter(({ date }) => isContaminated(date, models)).length,
    afterCutoff: clean.length < 2 ? null : metricsOf(timeWeighted(clean), cashReturns),
  };
}

export function contaminationWarnings({ cutoffs, contaminatedDays }: Contamination, days: number): string[] {
  const unknown = cutoffs.filter(({ trainingCutoff }) => trainingCutoff === null).map(({ model }) => model);
  return [
    contaminatedDays > 0 &&
      `Contaminated: ${contaminatedDays} of ${days} days are not after a model's training cutoff, so it may remember what came next.`,
    unknown.length > 0 &&
      `The training cutoff of ${unknown.join(', ')} is unknown, so any day may be contaminated. Set the model's trainingCutoff.`,
  ].filter((warning) => warning !== false);
}
