import { render } from 'preact';
import { adoptToken, happenings, token } from './api.js';
import { Shell, SignIn } from './shell.js';

const root = document.getElementById('app') as HTMLElement;

/** The key drops all that was read with another token. */
const show = (why?: string): void => render(token() ? <Shell key={token()} /> : <SignIn why={why} />, root);

addEventListener('hashchange', adoptToken);
adoptToken();
happenings.addEventListener('token', (event) => show((event as CustomEvent<string | undefined>).detail));
show();
