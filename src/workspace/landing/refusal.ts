/** Why the work does not land. Nothing has moved. */
export type Refusal = {type: 'refused'; reason: 'dirty' | 'empty' | 'incomplete' | 'forbidden'; message: string};

export function refusal(reason: Refusal['reason'], message: string): Refusal {
  return {type: 'refused', reason, message};
}
