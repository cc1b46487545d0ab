// The server words its refusals for the command line and for programs. Here they name what is on the screen.

const FLAG = /--([a-z]+(?:-[a-z]+)*)/g;
const SETTING = /\b[a-z]+(?:\.\w+)+/gi;
const FOR_PROGRAMS = /--[a-z]|\/api\/|callModels|^docs\//;

const camelCase = (flag: string): string => flag.replace(/-(.)/g, (_all, letter: string) => letter.toUpperCase());

/** `labels` gives each field's label by its name. Advice that no field can follow is left out. */
export function forScreen(message: string, labels: Partial<Record<string, string>> = {}): string {
  const named = (name: string, otherwise: string): string => (labels[name] ? `“${labels[name]}”` : otherwise);
  const [cause = '', ...advice] = message
    .replace(/^(--set|With \S+=.*?): (?=[a-z]+\.\w)/, '')
    .replace(/^The (?:body|query|path) is wrong(?: at "([^"]*)")?/, (_all, path = '') => {
      const name = String(path)
        .split('.')
        .findLast((part) => labels[part]);
      return `${named(name ?? '', 'What was entered')} is not valid`;
    })
    .replace(FLAG, (flag, name: string) => named(camelCase(name), flag))
    .replace('callModels to true', named('models', 'callModels'))
    .replace(SETTING, (key) => named(key, key))
    .split(/(?<=\.) (?=[A-Z“"]|docs\/)/);
  return [cause.replace(FLAG, '$1'), ...advice.filter((sentence) => !FOR_PROGRAMS.test(sentence))].join(' ');
}
