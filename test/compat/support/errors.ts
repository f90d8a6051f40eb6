interface Failure {
  type?: string;
  cause?: Failure;
  errors?: Failure[];
  groups?: { error: Failure }[];
}

/** The name of the Kafka error with which a call fails, wherever kafkajs has wrapped it. */
export async function errorOf(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => 'NONE',
    (error: Failure) => {
      const name = nameOf(error);
      if (!name) throw error;
      return name;
    },
  );
}

function nameOf(error: Failure | undefined): string | undefined {
  return error && (error.type ?? nameOf(error.cause ?? error.errors?.[0] ?? error.groups?.[0]?.error));
}
