export default {
  files: ['test/**/*.test.ts', '!test/full/**'],
  extensions: { ts: 'module' },
  nodeArguments: ['--import=./test/support/register.js'],
  // Native modules and brokers' own worker threads want a process each.
  workerThreads: false,
  timeout: '3m',
  environmentVariables: { AWS_EC2_METADATA_DISABLED: 'true', KAFKAJS_NO_PARTITIONER_WARNING: '1' },
};
