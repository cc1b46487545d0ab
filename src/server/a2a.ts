import { type Route, route } from './route.js';

const PATH = '/a2a';

/** In the JSON form of A2A 1.0. A proxy that ends TLS says so in a header. */
function cardFor(request: Request, version: string): object {
  const url = new URL(PATH, request.url);
  if (request.headers.get('x-forwarded-proto') === 'https') url.protocol = 'https:';
  const modes = ['application/json', 'text/plain'];
  return {
    name: 'Bullpen',
    description: "A team of stock analysts. It gives opinions as of a day's close, and never places an order.",
    version,
    supportedInterfaces: [{ url: url.href, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: { streaming: false, pushNotifications: false },
    securitySchemes: { token: { httpAuthSecurityScheme: { scheme: 'Bearer' } } },
    securityRequirements: [{ schemes: { token: { list: [] } } }],
    defaultInputModes: modes,
    defaultOutputModes: modes,
    skills: [
      {
        id: 'analyze',
        name: 'Analyse stocks',
        description:
          'A signal from -1 to 1 and a confidence from 0 to 1 for each symbol. Send a data part ' +
          '{"symbols": [...], "asOf": "YYYY-MM-DD"}, or text with the symbols in capitals.',
        tags: ['stocks', 'analysis'],
        examples: ['Analyse AAPL and MSFT as of 2025-05-15'],
      },
    ],
  };
}

export const a2aRoutes: Route[] = [
  route({
    method: 'get',
    path: '/.well-known/agent-card.json',
    role: 'viewer',
    summary: 'The A2A agent card',
    reply: 'application/json',
    handle: ({ app, request }) => cardFor(request, app.ports.build),
  }),
  route({
    method: 'post',
    path: PATH,
    role: 'operator',
    summary: 'A2A 1.0 over JSON-RPC: SendMessage, GetTask and CancelTask. A task is an analysis',
    reply: 'application/json',
    handle: async ({ app, caller, request }) =>
      (await import('./a2a-tasks.js')).answerRpc(app, caller, await request.text()),
  }),
];
