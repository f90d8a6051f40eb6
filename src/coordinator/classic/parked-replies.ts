/** The requests of one kind that wait for the rest of their group, at most one for each member. */
export class ParkedReplies<Reply> {
  readonly #byMember = new Map<string, (reply: Reply) => void>();
  readonly #superseded: (memberId: string) => Reply;

  /** `superseded` answers a request that its member has sent again, which would otherwise hold its connection. */
  constructor(superseded: (memberId: string) => Reply) {
    this.#superseded = superseded;
  }

  get size(): number {
    return this.#byMember.size;
  }

  /** In order of arrival. */
  memberIds(): IterableIterator<string> {
    return this.#byMember.keys();
  }

  has(memberId: string): boolean {
    return this.#byMember.has(memberId);
  }

  park(memberId: string): Promise<Reply> {
    if (this.has(memberId)) this.answer(memberId, this.#superseded(memberId));
    return new Promise((resolve) => this.#byMember.set(memberId, resolve));
  }

  /** Returns whether the member was waiting. */
  answer(memberId: string, reply: Reply): boolean {
    this.#byMember.get(memberId)?.(reply);
    return this.#byMember.delete(memberId);
  }
}
