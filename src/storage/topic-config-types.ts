/** The types of configs, numbered as DescribeConfigs reports them. */
export const ConfigType = { boolean: 1, string: 2, int: 3, long: 5, double: 6, list: 7 } as const;
export type ConfigType = (typeof ConfigType)[keyof typeof ConfigType];

/** The values that a config may take. */
export interface Domain {
  readonly type: ConfigType;
  /** Completes "it must be …". */
  readonly expected: string;
  /** The value as Kafka would print it back, or undefined if it is not in the domain. `text` is already trimmed. */
  normalize(text: string): string | undefined;
}

export const INT_MAX = 2n ** 31n - 1n;
export const LONG_MAX = 2n ** 63n - 1n;

function integer(type: ConfigType, min: bigint, max: bigint): Domain {
  return {
    type,
    expected: `a whole number from ${min} to ${max}`,
    normalize(text) {
      if (!/^[+-]?0*\d{1,19}$/.test(text)) return undefined;
      const value = BigInt(text);
      return value >= min && value <= max ? String(value) : undefined;
    },
  };
}

export const int = (min: bigint, max = INT_MAX): Domain => integer(ConfigType.int, min, max);
export const long = (min = -LONG_MAX - 1n): Domain => integer(ConfigType.long, min, LONG_MAX);

export function except(domain: Domain, excluded: string): Domain {
  return {
    type: domain.type,
    expected: `${domain.expected}, but not ${excluded}`,
    normalize(text) {
      const value = domain.normalize(text);
      return value === excluded ? undefined : value;
    },
  };
}

export const boolean: Domain = {
  type: ConfigType.boolean,
  expected: 'true or false',
  normalize: (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() : undefined),
};

export const ratio: Domain = {
  type: ConfigType.double,
  expected: 'a number from 0 to 1',
  normalize(text) {
    const value = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?[df]?$/i.test(text) ? parseFloat(text) : NaN;
    if (!(value >= 0 && value <= 1)) return undefined;
    // Java prints a double with at least one decimal, and a small one with an exponent.
    const digits = value > 0 && value < 0.001 ? value.toExponential().toUpperCase() : String(value);
    return digits.replace(/^\d(?=E|$)/, '$&.0');
  },
};

export function oneOf(...choices: string[]): Domain {
  return {
    type: ConfigType.string,
    expected: `one of ${choices.join(', ')}`,
    normalize: (text) => (choices.includes(text) ? text : undefined),
  };
}

/** Without repeats. */
export function listItems(text: string): string[] {
  return text === '' ? [] : [...new Set(text.split(',').map((item) => item.trim()))];
}

export function list(expected: string, accepts: (items: string[]) => boolean): Domain {
  return {
    type: ConfigType.list,
    expected,
    normalize(text) {
      const items = listItems(text);
      return accepts(items) ? items.join(',') : undefined;
    },
  };
}
