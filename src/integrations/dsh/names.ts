// dsh refuses a name that is taken, and does not start if a plugin fails. Its own bundles want our names, and may load
// before or after us. So each of our providers and tools has a second name, which it uses while another has the first.

type Named = {name: string};
type Unregister = () => unknown;

/** One of dsh's registries. */
export type Registry<Entry extends Named> = {
  service: object;
  /** The method of `service` that takes an entry and gives the function that removes it. */
  method: string;
  has(name: string): boolean;
  register(entry: Entry): Unregister;
};

export type Claim<Entry> = {entry: Entry; names: readonly [usual: string, second: string]};

/** The name that an entry has. It has none while both of its names are taken. */
type Held = {name: string; unregister: Unregister} | {name?: undefined};

export class Names<Entry extends Named> {
  readonly #registry: Registry<Entry>;
  readonly #warn: (message: string) => void;
  readonly #held = new Map<Claim<Entry>, Held>();
  #claims: readonly Claim<Entry>[];

  constructor(registry: Registry<Entry>, claims: readonly Claim<Entry>[], warn: (message: string) => void) {
    this.#registry = registry;
    this.#claims = claims;
    this.#warn = warn;
  }

  /** The name that dsh knows the entry by, if it has one. */
  nameOf(entry: Entry): string | undefined {
    return [...this.#held].find(([claim]) => claim.entry === entry)?.[1].name;
  }

  /** Registers the entries, and gives way to later plugins until the returned function is called. */
  open(): () => void {
    const restore = wrapMethod(this.#registry.service, this.#registry.method, (entry, register) =>
      this.#giveWay(entry.name, register),
    );
    const close = (): void => {
      this.#claims = [];
      restore();
    };
    try {
      this.update();
    } catch (error) {
      close();
      throw error;
    }
    return close;
  }

  /** Moves each entry to the best name that is free. */
  update(): void {
    for (const claim of this.#claims) {
      const held = this.#held.get(claim);
      const name = claim.names.find(each => each === held?.name || !this.#registry.has(each));
      if (held && name === held.name) continue;
      this.#release(claim);
      this.#held.set(
        claim,
        name === undefined ? {} : {name, unregister: this.#registry.register({...claim.entry, name})},
      );
      const [usual] = claim.names;
      if (name === usual) continue;
      this.#warn(
        `Another plugin has the name ${usual}, so ours is ${name ?? 'left out'}. Remove that plugin to get the name back.`,
      );
    }
  }

  /** Only after a refusal, since a tool for one agent alone may share its name with ours. */
  #giveWay(name: string, register: () => unknown): unknown {
    try {
      return register();
    } catch (error) {
      const claim = this.#claims.find(each => this.#held.get(each)?.name === name);
      if (!claim) throw error;
      this.#release(claim);
      try {
        return register();
      } finally {
        this.update();
      }
    }
  }

  #release(claim: Claim<Entry>): void {
    const held = this.#held.get(claim);
    if (held?.name !== undefined) held.unregister();
    this.#held.delete(claim);
  }
}

/** dsh announces a registration only once it has succeeded, so there is no event to use in place of this. */
function wrapMethod(
  service: object,
  method: string,
  around: (entry: Named, proceed: () => unknown) => unknown,
): () => void {
  // By descriptors, which pass through the proxy that dsh gives each plugin.
  const before = Object.getOwnPropertyDescriptor(service, method);
  const original = before?.value ?? Object.getPrototypeOf(service)[method];
  // `this` tells dsh which plugin owns the registration.
  function wrapper(this: unknown, entry: Named, ...more: unknown[]): unknown {
    return around(entry, () => original.call(this, entry, ...more));
  }
  Reflect.defineProperty(service, method, {value: wrapper, configurable: true, writable: true});
  return () => {
    // If another plugin has wrapped it since, ours stays, and only passes calls on.
    if (Object.getOwnPropertyDescriptor(service, method)?.value !== wrapper) return;
    if (before) Reflect.defineProperty(service, method, before);
    else Reflect.deleteProperty(service, method);
  };
}
