/** A group's members, by their own ids and by the instance ids of the static ones. */
export class Roster<Member extends { id: string }> {
  readonly #byId = new Map<string, Member>();
  readonly #byInstance = new Map<string, Member>();

  get size(): number {
    return this.#byId.size;
  }

  [Symbol.iterator](): IterableIterator<Member> {
    return this.#byId.values();
  }

  get(memberId: string): Member | undefined {
    return this.#byId.get(memberId);
  }

  ofInstance(instanceId: string | null): Member | undefined {
    return instanceId === null ? undefined : this.#byInstance.get(instanceId);
  }

  protected enter(member: Member, instanceId: string | null): void {
    this.#byId.set(member.id, member);
    if (instanceId !== null) this.#byInstance.set(instanceId, member);
  }

  /** Leaves alone an id that a successor has taken. */
  protected strike(member: Member, instanceId: string | null): void {
    if (this.get(member.id) === member) this.#byId.delete(member.id);
    if (this.ofInstance(instanceId) === member) this.#byInstance.delete(instanceId!);
  }
}
