import type { Decision } from '../domain/risk/plan.js';
import type { RunError } from '../domain/runs/state.js';
import type { RunView } from '../domain/runs/view.js';

const MODEL_FAILURE = /^(\w+): (.+?) abstained\. (.+)$/s;

const partsOf = ({ code, message }: RunError): RegExpExecArray | null =>
  code === 'model_failed' ? MODEL_FAILURE.exec(message) : null;

/** Why models gave no answer, each cause once. */
export const modelCauses = (errors: RunError[]): string[] => [
  ...new Set(errors.flatMap((error) => partsOf(error)?.[3] ?? [])),
];

/** A run's errors. Each node records a model's failure anew; here one cause makes one line. */
export function errorLines(errors: RunError[]): string[] {
  const failures = errors.map(partsOf).filter((parts) => parts !== null);
  const lineFor = (cause: string): string => {
    const who = failures.filter((parts) => parts[3] === cause).map(([, node, whom]) => `${whom} in ${node}`);
    return `Model failure: ${cause} Abstained: ${who.join(', ')}.`;
  };
  const others = errors.filter((error) => partsOf(error) === null).map(({ message }) => message);
  return [...modelCauses(errors).map(lineFor), ...others];
}

/** Where an order came from, as against the risk rules that judged it. */
const ORIGINS = ['vote', 'manual'];

/** A decision's reasons as sentences. Those for which a person is asked are left out, to be listed once elsewhere. */
export const whyDecided = ({ reasons }: Decision, approval: RunView['approval']): string =>
  reasons
    .filter(({ message }) => !approval?.reasons.some((ask) => ask.message === message))
    .map(({ rule, message }) => `${ORIGINS.includes(rule) ? '' : `${rule}: `}${message.replace(/\.$/, '')}.`)
    .join(' ');
