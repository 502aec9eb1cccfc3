server: shop
tools:
  charge:
    undo: {call: refund, args: {order: args.order}}
  wire:
    approve: true
    expires: 1h
    undo: {call: recall, args: {order: args.order}}
