import type { Advice } from '../domain/risk/plan.js';
import { REVIEWER_ROLES, type Role } from '../domain/team/config.js';
import { type Evidence, type Opinion, REVIEW_VERDICTS } from '../domain/team/opinion.js';
import { readAnswer, speakerForm } from './answers.js';
import { abstention, consult, requestFor, type Task, type Team } from './consult.js';
import { numbered, type Subject } from './evidence.js';
import { spokenViews } from './team-facts.js';

interface Floor {
  team: Team;
  subject: Subject;
  /** What everyone knows before the first speech. */
  evidence: Evidence[];
}

const heard = ({ evidence }: Floor, speeches: Opinion[]): Evidence[] => [
  ...evidence,
  ...numbered(
    'D',
    spokenViews(
      speeches.filter(({ role }) => role !== 'moderator'),
      true,
    ),
  ),
];

const speak = (floor: Floor, role: Role, round: number, speeches: Opinion[]): Promise<Opinion> =>
  consult(floor.team, { role, form: 'argument', subject: floor.subject, evidence: heard(floor, speeches), round });

/** Everyone speaks at once and answers the round before, so a round costs one latency and nobody has the last word. */
async function fixedRounds(floor: Floor): Promise<Opinion[]> {
  const { rounds, participants } = floor.team.agents.debate;
  const speeches: Opinion[] = [];
  for (let round = 1; round <= rounds; round++) {
    const spoken = await Promise.all([...new Set(participants)].map((role) => speak(floor, role, round, speeches)));
    speeches.push(...spoken);
    if (spoken.every(({ abstained }) => abstained)) break;
  }
  return speeches;
}

async function moderated(floor: Floor): Promise<Opinion[]> {
  const { team, subject } = floor;
  const { maxTurns, participants } = team.agents.debate;
  const form = speakerForm(['judge', ...new Set(participants)]);
  const speeches: Opinion[] = [];
  for (let round = 1; round <= maxTurns; round++) {
    const task: Task = { role: 'moderator', form: 'argument', subject, evidence: heard(floor, speeches), round };
    const request = requestFor(team, task, form);
    const asked = await team.ask({
      role: 'moderator',
      symbol: subject.symbol,
      turn: `${round}.1`,
      request,
      read: (reply) => readAnswer(reply, form.schema),
    });
    if ('cause' in asked) return [...speeches, abstention(team, task, asked.cause, true)];
    const speaker = participants.find((role) => role === asked.value.next);
    if (speaker === undefined) break;
    speeches.push(await speak(floor, speaker, round, speeches));
  }
  return speeches;
}

/** The speeches, then the judge's ruling as the last entry. With `lean`, the judge weighs the evidence alone. */
export async function holdDebate(floor: Floor): Promise<Opinion[]> {
  const { profile, debate } = floor.team.agents;
  const speeches = profile === 'lean' ? [] : await (debate.moderator ? moderated : fixedRounds)(floor);
  const ruling = await consult(floor.team, {
    role: 'judge',
    form: 'ruling',
    subject: floor.subject,
    evidence: heard(floor, speeches),
  });
  return [...speeches, ruling];
}

/** The reviewers, then the manager as the last entry. With `lean`, the manager alone. */
export async function reviewBuy(team: Team, subject: Subject, evidence: Evidence[]): Promise<Opinion[]> {
  const ask = (role: Role, shown: Evidence[]): Promise<Opinion> =>
    consult(team, { role, form: 'review', subject, evidence: shown });
  const reviews =
    team.agents.profile === 'lean' ? [] : await Promise.all(REVIEWER_ROLES.map((role) => ask(role, evidence)));
  return [...reviews, await ask('manager', [...evidence, ...numbered('R', spokenViews(reviews, true))])];
}

/**
 * The manager decides. If the manager fails, the strictest reviewer does; and a buy that nobody could review does not
 * go, since whoever set a model up expects it to have looked.
 */
export function adviceOf(opinions: Opinion[]): Advice {
  const severity = ({ verdict }: Opinion): number => (verdict === null ? -1 : REVIEW_VERDICTS.indexOf(verdict));
  const manager = opinions.at(-1);
  const deciding = manager?.verdict ? manager : opinions.toSorted((a, b) => severity(b) - severity(a))[0];
  if (!deciding?.verdict)
    return { verdict: 'veto', rule: 'review-failed', message: `no model could review it: ${manager?.summary}` };
  return {
    verdict: deciding.verdict,
    rule: `model-${deciding.verdict}`,
    message: `${deciding.role}: ${deciding.summary}`,
  };
}
