// Clients that stay up while their broker is lost and restored. Each program takes BROKER NAME...
//
// It runs a consumer of `silt` for each NAME, which is also its group: `assigned`, `classic` or `consumer`, a dash, and
// its auto.offset.reset. A consumer prints NAME VALUE for each record, and NAME truncated-at-OFFSET if its library
// reports that. It then goes on from there.
//
// An idempotent producer sends `kept` to `plain` at once, `lost` when a consumer has seen `lost-4`, and `new` when one
// has seen `new-9`. At those two moments a transaction sends `first` and `second` to `atomic`, and then it commits. They
// print `producers` and `ready`, `halfway`, `committed` or `refused`, and TOPIC `failed` for a send that did.
import { join } from 'node:path';
import { installStreams } from '../../../../tools/services/kafka.ts';
import { installPython } from '../../../../tools/services/python.ts';
import { java } from '../support/run.ts';

const here = (path: string) => join(import.meta.dirname, path);
const consumers = (ways: string[], resets: string[]) => ways.flatMap((way) => resets.map((reset) => `${way}-${reset}`));
const EVERY_KIND = consumers(['assigned', 'classic', 'consumer'], ['none', 'earliest', 'latest']);

export const survivors = {
  Java: { install: async () => java(await installStreams(), here('Survivor.java')), names: EVERY_KIND },
  'confluent-kafka': {
    install: async () => [await installPython(here('../python/requirements.txt')), '-B', here('survivor.py')],
    names: EVERY_KIND,
  },
  kafkajs: {
    install: async () => [process.execPath, here('survivor.js')],
    names: consumers(['classic'], ['earliest', 'latest']),
  },
};
