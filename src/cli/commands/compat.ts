import { Connection } from '../../client/connection.ts';
import type { Feature } from '../../compat/feature.ts';
import { features } from '../../compat/features.ts';
import { runSuite, type Outcome } from '../../compat/run-suite.ts';
import type { Target } from '../../compat/target.ts';
import { warmUp } from '../../compat/warm-up.ts';
import { parseValue } from '../../options.ts';
import { duration, oneOf } from '../../options/values.ts';
import { Metadata } from '../../protocol/generated/messages.ts';
import { formatAddress } from '../../system/address.ts';
import { messageOf, VarveError } from '../../system/errors.ts';
import { callAdmin } from '../admin/client.ts';
import { findAdmin } from '../admin/target.ts';
import type { ClientFlags } from '../flags.ts';
import { interruptible } from '../interruption.ts';
import { formatCount, formatTable, note, show } from '../output.ts';
import { Progress } from '../progress.ts';
import { quietKafkajs } from '../quiet-kafkajs.ts';
import { refuse } from '../refuse.ts';
import { brokerOf, connectionSettings, explainFailure } from '../sign-in/kafka-client.ts';

export interface CompatFlags extends ClientFlags {
  admin?: string;
  feature?: string;
  timeout: string;
  json?: boolean;
}

const FIRST_ANSWER_MS = 15_000;
const STATUSES = ['passed', 'failed', 'skipped'] as const;

function chosenFeatures({ feature, admin }: CompatFlags): Feature[] {
  if (feature === undefined) return features;
  const known = oneOf(features.map(({ name }) => name) as [string, ...string[]]);
  const names = feature.split(',').map((name) => parseValue(known, name.trim(), '--feature'));
  const chosen = features.filter(({ name }) => names.includes(name));
  const needy = admin ? undefined : chosen.find(({ needsAdmin }) => needsAdmin);
  if (needy) refuse(`The feature "${needy.name}" needs Varve's admin port. Add --admin URL.`);
  return chosen;
}

async function targetOf(flags: CompatFlags): Promise<Target> {
  const target = { brokers: [brokerOf(flags)], ...(await connectionSettings(flags)) };
  if (!flags.admin) return target;
  const admin = await findAdmin(flags);
  async function evict(topic: string): Promise<void> {
    for await (const reply of callAdmin(admin, '/offload', { topic, evict: true })) void reply;
  }
  return { ...target, evict };
}

/** Says once what is wrong with the address or the credentials, where each case would say it obscurely. */
async function approach(address: string, target: Target, signal: AbortSignal): Promise<void> {
  const closing = new AbortController();
  let timer = setTimeout(() => closing.abort(), FIRST_ANSWER_MS);
  const either = AbortSignal.any([signal, closing.signal]);
  try {
    target.checkAddress?.(address);
    const connection = await Connection.open(address, 'compat', either, target);
    const { brokers } = await connection.call(Metadata, 4, { topics: [] });
    for (const { host, port } of brokers) target.checkAddress?.(formatAddress(host, port));
    clearTimeout(timer);
    timer = setTimeout(() => closing.abort(), 4 * FIRST_ANSWER_MS);
    await warmUp(connection, brokers.length === 1, either);
  } catch (cause) {
    signal.throwIfAborted();
    if (cause instanceof VarveError) throw cause;
    const reason = closing.signal.aborted ? 'it is silent' : messageOf(cause) || 'it refused';
    const message = `No Kafka broker answers at ${address} (${reason}). Name one with --broker HOST:PORT.`;
    throw await explainFailure(new VarveError('unavailable', message, { cause }), address, target);
  } finally {
    clearTimeout(timer);
    closing.abort();
  }
}

function report(chosen: Feature[], outcomes: Outcome[]): string {
  const counts = (some: Outcome[]): number[] =>
    STATUSES.map((status) => some.filter((each) => each.status === status).length);
  const rows = chosen.map(({ name }) => [name, ...counts(outcomes.filter(({ feature }) => feature === name))]);
  const failures = outcomes
    .filter(({ status }) => status === 'failed')
    .map(({ feature, title, problem }) => `${feature}: ${title}\n${problem!.replace(/^(?=.)/gm, '  ')}\n\n`);
  const heading = ['FEATURE', ...STATUSES.map((status) => status.toUpperCase())];
  return failures.join('') + formatTable([heading, ...rows, ['all', ...counts(outcomes)]]);
}

function checkPassed(outcomes: Outcome[]): void {
  const failed = outcomes.filter(({ status }) => status === 'failed');
  if (failed.length === 0) return;
  const cure = failed.some(({ problem }) => problem!.includes('AUTHORIZATION_FAILED'))
    ? 'Give the user all rights on the prefix "compat-", and Describe, DescribeConfigs and Alter on the cluster.'
    : `To try again, add --feature ${[...new Set(failed.map(({ feature }) => feature))].join()}.`;
  refuse(`${formatCount(failed.length, 'case')} failed. ${cure}`);
}

export async function compat(flags: CompatFlags): Promise<void> {
  const caseTimeoutMs = parseValue(duration('1ms', '24d'), flags.timeout, '--timeout');
  const chosen = chosenFeatures(flags);
  quietKafkajs();
  const target = await targetOf(flags);
  const canRun = ({ needsAdmin }: Feature): boolean => !needsAdmin || target.evict !== undefined;
  const cases = chosen.filter(canRun).flatMap((feature) => feature.cases);
  const leftOut = chosen.filter((feature) => !canRun(feature)).flatMap((feature) => feature.cases);

  await interruptible(async (signal) => {
    await approach(brokerOf(flags), target, signal);
    const progress = new Progress();
    let done = 0;
    const onOutcome = (): void => progress.show(`${++done} of ${cases.length} cases`, done / cases.length);
    const { outcomes, leftBehind } = await runSuite(cases, target, { caseTimeoutMs, signal, onOutcome });
    progress.clear();
    outcomes.push(...leftOut.map(({ feature, title }) => ({ feature, title, status: 'skipped' as const })));
    await show(flags, outcomes, () => report(chosen, outcomes));
    if (leftOut.length > 0) note('The cases of the archive are for Varve alone. To run them, add --admin URL.');
    if (leftBehind) {
      const cure = `Delete the topics and groups whose names start with ${leftBehind.prefix}`;
      throw new VarveError(
        'unavailable',
        `Cannot remove what was made: ${leftBehind.problem.replace('\n', ' ')}. ${cure}`,
      );
    }
    if (!signal.aborted) checkPassed(outcomes);
  });
}
