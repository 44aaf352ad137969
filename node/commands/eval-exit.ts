export const EXIT = { passed: 0, regressed: 1, broken: 2, unscored: 3 } as const;
