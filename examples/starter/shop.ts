/** A stand-in that moves no money. Replace it with calls to your own service. */
export const shop = {
  async getOrder(id: string) {
    return { id, item: "Teapot", totalUsd: 42 };
  },

  /** Send `operationId` as the idempotency key: it is the same in every try of one call. */
  async refund(order: string, usd: number, operationId: string) {
    console.log(`The stand-in shop refunded $${usd} on ${order}.`);
    return { reference: operationId };
  },
};
