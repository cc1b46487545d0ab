// Starts `bullpen up` at boot, through the user's own systemd or launchd.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { digestOf } from '../../domain/digest.js';
import { BullpenError, InputError, messageOf } from '../../domain/errors.js';
import { packageFile } from './layout.js';

export interface BootTerms {
  home: string;
  cwd: string;
  /** The options that choose the config. */
  flags: string[];
}

const commandOf = ({ flags }: BootTerms): string[] => [
  process.execPath,
  packageFile('bin/bullpen.js'),
  'up',
  '--no-sign-in',
  ...flags,
];

const variablesOf = ({ home }: BootTerms): [string, string][] =>
  Object.entries({ BULLPEN_HOME: home, PATH: process.env.PATH, BULLPEN_CACHE: process.env.BULLPEN_CACHE }).flatMap(
    ([name, value]): [string, string][] => (value ? [[name, value]] : []),
  );

export function systemdUnit(terms: BootTerms): string {
  const literal = (text: string): string => text.replaceAll('%', '%%');
  const word = (text: string): string => `"${literal(text).replace(/["\\]/g, '\\$&')}"`;
  return [
    '[Unit]',
    'Description=Bullpen',
    'StartLimitIntervalSec=0',
    '',
    '[Service]',
    `WorkingDirectory=${literal(terms.cwd)}`,
    ...variablesOf(terms).map(([name, value]) => `Environment=${word(`${name}=${value}`)}`),
    `ExecStart=${commandOf(terms)
      .map((part) => word(part).replaceAll('$', '$$$$'))
      .join(' ')}`,
    'Restart=on-failure',
    'RestartSec=10',
    'KillMode=mixed',
    '',
    '[Install]',
    'WantedBy=default.target',
    '',
  ].join('\n');
}

export function launchdAgent(terms: BootTerms, label: string): string {
  const text = (value: string): string =>
    `<string>${value.replace(/[<>&]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</string>`;
  const variables = variablesOf(terms).map(([name, value]) => `<key>${name}</key>${text(value)}`);
  return `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key>${text(label)}
<key>ProgramArguments</key><array>${commandOf(terms).map(text).join('')}</array>
<key>WorkingDirectory</key>${text(terms.cwd)}
<key>EnvironmentVariables</key><dict>${variables.join('')}</dict>
<key>RunAtLoad</key><true/>
<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict></plist>
`;
}

interface Manager {
  path: string;
  text: string;
  install: string[][];
  uninstall: string[][];
  starts: string;
}

function managerFor(terms: BootTerms): Manager {
  if ([terms.home, terms.cwd, ...terms.flags].some((text) => /\p{Cc}/u.test(text)))
    throw new InputError('A path has a line break or another control character. Move the folder first.');
  const name = `bullpen-${digestOf(terms.home, 8)}`;
  if (process.platform === 'darwin') {
    const [path, domain] = [join(homedir(), 'Library/LaunchAgents', `${name}.plist`), `gui/${userInfo().uid}`];
    const steps = {
      install: [['launchctl', 'bootstrap', domain, path]],
      uninstall: [['launchctl', 'bootout', domain, path]],
    };
    return {
      path,
      text: launchdAgent(terms, name),
      ...steps,
      starts: 'when you log in. After a reboot it waits for that login',
    };
  }
  const unit = `${name}.service`;
  return {
    path: join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd/user', unit),
    text: systemdUnit(terms),
    install: [
      ['loginctl', 'enable-linger'],
      ['systemctl', '--user', 'daemon-reload'],
      ['systemctl', '--user', 'enable', '--now', unit],
    ],
    uninstall: [['systemctl', '--user', 'disable', '--now', unit]],
    starts: 'at boot, with nobody logged in',
  };
}

const run = ([program = '', ...args]: string[]): Promise<unknown> =>
  promisify(execFile)(program, args, { timeout: 30_000 });

export async function installService(terms: BootTerms): Promise<{ path: string; starts: string }> {
  const { path, text, install, uninstall, starts } = managerFor(terms);
  if (existsSync(path)) for (const step of uninstall) await run(step).catch(() => undefined);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  for (const [index, step] of install.entries()) {
    await run(step).catch((error: unknown) => {
      const left = install
        .slice(index)
        .map((words) => words.join(' '))
        .join('; ');
      throw new BullpenError(
        'service_failed',
        `${path} was written, but is not on (${messageOf(error).trim()}). Finish with: ${left}`,
      );
    });
  }
  return { path, starts };
}

/** Resolves to the file that was removed, or null if there was none. */
export async function uninstallService(terms: BootTerms): Promise<string | null> {
  const { path, uninstall } = managerFor(terms);
  if (!existsSync(path)) return null;
  for (const step of uninstall) await run(step).catch(() => undefined);
  rmSync(path);
  return path;
}
