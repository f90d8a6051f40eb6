import { Option, type Command } from 'commander';
import type { ProduceFlags } from '../commands/produce.ts';
import type { ReplayFlags } from '../commands/replay.ts';
import { addClientOptions, examples } from '../flags.ts';
import { repeated } from './declare.ts';

const CODECS = 'none, gzip, snappy, lz4 or zstd.';

function exclusive(flags: string, help: string, ...others: string[]): Option {
  return new Option(flags, help).conflicts(others);
}

function addStreamOptions(command: Command): Command {
  return addClientOptions(command.option('--timeout <DURATION>', 'Give up after this long without progress.', '30s'));
}

export function declareStreamCommands(program: Command): void {
  const produce = program
    .command('produce')
    .description('Write a record for each line of a file or a pipe.')
    .argument('<TOPIC>')
    .argument('[FILE]', 'Without it, or with -, standard input.')
    .addOption(
      exclusive('--json', 'Each line is a whole record, as "varve replay --json" prints it.', 'raw', 'keySeparator'),
    )
    .option('--raw', 'Cut at newlines and change nothing else: keep blank lines, carriage returns and any bytes.')
    .addOption(exclusive('--key <KEY>', 'The key of records that name none.', 'keySeparator', 'keyField'))
    .addOption(
      exclusive('--key-separator <TEXT>', 'Each line is a key, this text and a value.', 'keyField', 'timeField'),
    )
    .addOption(exclusive('--key-field <NAME>', 'Each line is a JSON value, and this field of it is the key.', 'json'))
    .addOption(exclusive('--time <TIME>', 'The time of records that name none. Unset, it is the present.', 'timeField'))
    .addOption(exclusive('--time-field <NAME>', 'Each line is a JSON value, and this field of it is the time.', 'json'))
    .option('--header <NAME=VALUE>', 'Add this header. Repeat it for more.', repeated)
    .addOption(exclusive('--partition <NUMBER>', 'Write only to this partition.', 'repartition'))
    .option('--repartition', 'With --json, place records by key, whichever partition they name.')
    .option('--compression <CODEC>', CODECS, 'none')
    .option('--from-line <NUMBER>', 'Start at this line, as after a failure.', '1')
    .addHelpText(
      'after',
      examples(
        'echo hello | varve produce greetings',
        'varve produce trades trades.jsonl --key-field symbol --time-field at --compression zstd',
        'tail -F app.log | varve produce logs --key web-1 --header env=prod',
        'varve replay orders --json | varve produce orders --json --broker other.example.com:9092',
      ),
    );
  addStreamOptions(produce).action(async (topic: string, path: string | undefined, flags: ProduceFlags) =>
    (await import('../commands/produce.ts')).produce(topic, path, flags),
  );

  const replay = program
    .command('replay')
    .description("Print a topic's values, one a line, up to its present end. Or copy its records to another topic.")
    .argument('<TOPIC>')
    .option(
      '--from <START>',
      'earliest, latest, an offset, or a time such as 2026-05-01T12:00 (UTC) or "2h ago".',
      'earliest',
    )
    .addOption(exclusive('--to <END>', 'Stop before this offset or time.', 'follow'))
    .option('--partition <NUMBER>', 'Only this partition.')
    .option('--order <ORDER>', 'partition: one after another. time: merged, the same way on every run.', 'partition')
    .option('--follow', 'Then go on with new records as they arrive, until Ctrl-C.')
    .addOption(exclusive('--json', 'Print JSON Lines, with partition, offset, time, key, value and headers.', 'into'))
    .option('--into <TOPIC>', 'Write the records there, with their keys, headers and times.')
    .option('--compression <CODEC>', `With --into: ${CODECS}`)
    .addHelpText(
      'after',
      examples(
        'varve replay orders | jq .total',
        'varve replay trades --from 2026-05-01 --to 2026-05-02 --order time --json > day.jsonl',
        'varve replay orders --from "10m ago" --follow',
        'varve replay orders --from 2026-05-01 --into orders-again',
      ),
    );
  addStreamOptions(replay).action(async (topic: string, flags: ReplayFlags) =>
    (await import('../commands/replay.ts')).replay(topic, flags),
  );
}
