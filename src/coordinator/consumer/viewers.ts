import { Counts } from './counts.ts';

/** The topics that a member may know of. */
export interface Viewer {
  /** Equal for viewers that see the same. It changes when what they see may have. */
  readonly key: string;
  sees(topic: string): boolean;
}

/**
 * Who is behind a group's patterns. A pattern matches only what all of its subscribers see, so that they can share one
 * target. Nothing here is recorded: each heartbeat brings its member's viewer, before the member is told anything.
 */
export class Viewers {
  /** Grows when a pattern gains or loses a viewer that is like none of its others. */
  version = 0;
  readonly #byMember = new Map<string, { source: string; viewer: Viewer; key: string }>();
  readonly #distinct = new Counts<string>();

  /** Without a pattern or a viewer, it forgets the member. */
  set(memberId: string, source?: string | null, viewer?: Viewer): void {
    const former = this.#byMember.get(memberId);
    if (source && viewer) {
      const key = JSON.stringify([source, viewer.key]);
      this.#byMember.set(memberId, { source, viewer, key });
      if (this.#distinct.add(key, 1)) this.version++;
    } else this.#byMember.delete(memberId);
    if (former && this.#distinct.add(former.key, -1)) this.version++;
  }

  /** The matches that are seen, of each pattern that has a viewer. */
  screen(patterns: ReadonlyMap<string, { names: ReadonlySet<string> }>): Map<string, string[]> {
    const seen = new Map<string, string[]>();
    const distinct = new Map(Array.from(this.#byMember.values(), (each) => [each.key, each]));
    for (const { source, viewer } of distinct.values()) {
      const names = seen.get(source) ?? [...(patterns.get(source)?.names ?? [])];
      seen.set(
        source,
        names.filter((name) => viewer.sees(name)),
      );
    }
    return seen;
  }
}
