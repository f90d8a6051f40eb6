import type { Api } from '../../../../src/protocol/codec.ts';
import * as api from '../../../../src/protocol/generated/messages.ts';
import { differences } from '../differences.ts';
import { Pair, type Trim } from '../pair.ts';
import { errorCodesIn } from '../tree.ts';
import { aclDifferences, isDenial } from './differences.ts';

type Sides = Pick<Pair, 'kafka' | 'varve'>;

/** The steps expect these to fail in part, and a second try would repeat the rest. */
const NEVER_REPEATED: Api[] = [api.Produce, api.Fetch];
const CHANGING: Api[] = [
  ...[api.CreateTopics, api.DeleteTopics, api.CreatePartitions, api.AlterConfigs, api.IncrementalAlterConfigs],
];

/**
 * Sends each request as a user with ACLs. What is denied is then sent again by an administrator, so that the sequence
 * goes on building up state.
 */
export class UserPair extends Pair {
  protected override differences = [...aclDifferences, ...differences];
  /** None leaves everything to the administrator. */
  user: Sides | undefined;
  settle: () => Promise<void> = async () => {};
  /** The names of the APIs, once for each reply in which something was denied. */
  readonly denied: string[] = [];

  override async ask<Input, Reply>(
    api: Api<unknown, Input, Reply>,
    version: number,
    request: Input,
    trim?: Trim<Reply>,
  ) {
    const [reply] = await this.land([this.send(api, version, request, this.user)], trim);
    if (!errorCodesIn(reply).some(isDenial)) return reply;
    this.denied.push(api.name);
    if (NEVER_REPEATED.includes(api)) return reply;
    if (CHANGING.includes(api)) await this.settle();
    return super.ask(api, version, request, trim);
  }
}
