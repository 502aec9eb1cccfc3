server: shop
redact: [card]
tools:
  charge:
    undo: {call: undo_charge, args: {order: args.order}}
  wire:
    approve: true
    expires: 1h
    undo: {call: undo_wire, args: {order: args.order}}
  reserve:
    idempotentCall: true
    undo: {call: undo_reserve, args: {order: args.order}}
    idempotent: true
