/** kafkajs sets a timer in the past, which is harmless, and which Node 22 and later warn of. Other warnings still show. */
export function quietKafkajs(): void {
  for (const listener of process.listeners('warning')) {
    process.off('warning', listener).on('warning', (warning) => {
      if (warning.name !== 'TimeoutNegativeWarning') listener(warning);
    });
  }
}
