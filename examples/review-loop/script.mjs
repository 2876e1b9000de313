/** A scripted model's part in the loop: the reviewer approves in round `approvesIn`. */
export const reviewScript =
  approvesIn =>
  ({api, userMessages, body}) => {
    const round = Number([...userMessages.join('\n').matchAll(/Round (\d+)\./g)].at(-1)?.[1]);
    if (api === 'responses') return {say: `Change ${round} is made.`};
    const last = JSON.stringify(body.messages.findLast(({role}) => role === 'user'));
    if (!last.includes(`Round ${round}.`)) return {say: 'Reviewed.'};
    const approved = round >= approvesIn;
    return {tool: 'StructuredOutput', input: {approved, problems: approved ? [] : [`Problem ${round}`]}};
  };
