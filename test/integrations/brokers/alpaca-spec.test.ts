import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import type { HttpReply } from '../../../src/platform/http/context.js';
import { alpacaRig, NO_DEADLINE, orderOf, SESSION } from '../../support/brokers/alpaca-rig.js';
import { json } from '../../support/brokers/alpaca-wire.js';
import type { FakeRequest } from '../../support/brokers/fake.js';
import { SHARED_DATA } from '../../support/shared.js';

const SPEC = join(SHARED_DATA, '../services/specs/alpaca/trading-openapi.yaml');
const spec = existsSync(SPEC) ? parse(readFileSync(SPEC, 'utf8')) : null;
if (spec === null) console.warn(`Skipping the check against Alpaca's OpenAPI file: there is no ${SPEC}`);

const fits = (schema: z.ZodType) => (text: string) => schema.safeParse(text).success;
const formats = {
  uuid: fits(z.guid()),
  date: fits(z.iso.date()),
  'date-time': fits(z.iso.datetime({ offset: true })),
  decimal: /^-?\d+(\.\d+)?$/,
};
const ajv = new Ajv2020({ strict: false, formats });

/** The file allows any extra field, which would let a misspelt one pass. */
for (const schema of Object.values<{ properties?: object }>(spec?.components.schemas ?? {})) {
  if (schema.properties) Object.assign(schema, { additionalProperties: false });
}
// Real activities have a description, which the file leaves out.
if (spec !== null) spec.components.schemas.NonTradeActivities.properties.description = { type: 'string' };
if (spec !== null) ajv.addSchema({ components: spec.components }, 'spec');

function errorsIn(schema: object, value: unknown) {
  const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"spec#/')));
  return validate(value) ? [] : [ajv.errorsText(validate.errors)];
}

function operationOf({ method, url }: FakeRequest) {
  const path = new URL(url).pathname.replace(/^\/v2\/orders\/.+/, '/v2/orders/{order_id}');
  return spec.paths[path][method.toLowerCase()];
}

function requestErrors(request: FakeRequest) {
  const { parameters = [], requestBody } = operationOf(request);
  const { pathname, searchParams } = new URL(request.url);
  const given = new Map(searchParams);
  if (pathname.startsWith('/v2/orders/')) given.set('order_id', pathname.slice('/v2/orders/'.length));
  const errors = requestBody
    ? errorsIn(requestBody.content['application/json'].schema, JSON.parse(request.body ?? ''))
    : [];
  for (const entry of parameters) {
    const { name, required, schema } = entry.$ref ? spec.components.parameters[entry.$ref.split('/').at(-1)] : entry;
    const value = given.get(name);
    if (value !== undefined || required)
      errors.push(...errorsIn(schema, schema.type === 'integer' ? Number(value) : value));
    given.delete(name);
  }
  return [...errors, ...[...given.keys()].map((name) => `unknown parameter ${name}`)];
}

function replyErrors(request: FakeRequest, { status, text }: HttpReply) {
  const response = operationOf(request).responses[status];
  if (!response) return [`undocumented status ${status}`];
  const schema = response.content?.['application/json'].schema;
  return schema ? errorsIn(schema, JSON.parse(text)) : [];
}

describe.skipIf(spec === null)('Alpaca’s OpenAPI file', () => {
  test('accepts every trading request of ours, and the fake’s replies', async () => {
    const { broker, fake, place, placeMany, byHand } = await alpacaRig();
    const { handle } = fake;
    const exchanges: [FakeRequest, HttpReply][] = [];
    fake.handle = (request) => {
      const reply = handle(request);
      exchanges.push([request, reply]);
      return reply;
    };

    await broker.clock();
    const { order, booked } = await place('a');
    fake.fill(booked, 4);
    fake.moveCash('transfer', 500);
    fake.post({ kind: 'dividend', symbol: 'ACME', date: SESSION, amount: '1' }, { taxRate: 0.15 });
    await broker.activities(SESSION);
    fake.replace(booked);
    await broker.submit(order, NO_DEADLINE);
    await broker.submit(orderOf('b', { side: 'sell', quantity: 99, limitPrice: '200' }), NO_DEADLINE);
    await broker.cancel([order]);
    const many = await placeMany(51);
    fake.settings.failCancels = 1;
    await broker.cancel(many);
    for (let count = 0; count < 500; count++) byHand();
    await broker.statement();
    await broker.list(SESSION);

    expect(
      exchanges.flatMap(([request, reply]) => [...requestErrors(request), ...replyErrors(request, reply)]),
    ).toEqual([]);
    const trading = Object.keys(fake.routes).filter((route) => !/stocks|corporate-actions/.test(route));
    expect(new Set(exchanges.map(([request]) => operationOf(request))).size).toBe(trading.length);
    expect(new Set(exchanges.map(([, { status }]) => status))).toEqual(new Set([200, 204, 207, 403, 422]));
  });

  test('refuses requests and replies that are wrong', () => {
    const get = (path: string) => ({ method: 'GET', url: `http://127.0.0.1${path}`, headers: {} }) as const;
    const post = (more: object) => {
      const body = JSON.stringify({ type: 'limit', time_in_force: 'day', ...more });
      return requestErrors({ ...get('/v2/orders'), method: 'POST', body });
    };
    expect(post({ qty: '10' })).toEqual([]);
    expect([
      post({ qty: 10 }),
      post({ clientOrderId: 'a' }),
      requestErrors(get('/v2/orders?status=working')),
      requestErrors(get('/v2/orders?page=2')),
      requestErrors(get('/v2/orders/7')),
      requestErrors(get('/v2/orders:by_client_order_id')),
      replyErrors(get('/v2/account'), json(200, { status: 'ACTIVE' })),
      replyErrors(get('/v2/account'), json(201, {})),
    ]).not.toContainEqual([]);
  });
});
