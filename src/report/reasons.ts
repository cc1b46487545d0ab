import type { Decision } from '../domain/risk/plan.js';
import type { RunView } from '../domain/run/view.js';

/** Where an order came from, as against the risk rules that judged it. */
const ORIGINS = ['vote', 'manual'];

/** A decision's reasons as sentences. Those for which a person is asked are left out, to be listed once elsewhere. */
export const whyDecided = ({ reasons }: Decision, approval: RunView['approval']): string =>
  reasons
    .filter(({ message }) => !approval?.reasons.some((ask) => ask.message === message))
    .map(({ rule, message }) => `${ORIGINS.includes(rule) ? '' : `${rule}: `}${message.replace(/\.$/, '')}.`)
    .join(' ');
