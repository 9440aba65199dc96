//// a key from a parameter, through a port with a plain name
module top (input logic [31:0] text, output logic [31:0] coded);
  localparam [31:0] SEED = 32'h6b5a_19c3;
  mixer u (.k(SEED), .text(text), .coded(coded)); //! hardcoded-key
endmodule
module mixer (input logic [31:0] k, text, output logic [31:0] coded);
  wire [31:0] round_key = k;
  assign coded = round_key ^ text;
endmodule

//// a password that is a string, and one in a package
package secrets;
  localparam logic [31:0] MASTER_KEY = 32'h6b5a_19c3;
endpackage
module top (input logic [31:0] entered, text, output logic open, output logic [31:0] coded);
  localparam PASSWORD = "s3cr";
  assign open = entered == PASSWORD; //! hardcoded-key
  assign coded = text ^ secrets::MASTER_KEY; //! hardcoded-key
endmodule

//// a key that is joined from words and given at reset
module top (input logic clk, rst, input logic [63:0] text, output logic [63:0] coded);
  logic [63:0] aes_key;
  always_ff @(posedge clk) if (rst) aes_key <= {32'h6b5a_19c3, 32'h77d2_04e1}; //! hardcoded-key
  assign coded = text ^ aes_key;
endmodule

//// constants that are no keys
module top (input logic [31:0] id, d, input logic [15:0] key_code, output logic known, enter, output logic [31:0] hash);
  localparam IDCODE = 32'h149b_51c3, H0 = 32'h6a09_e667;
  assign known = id == IDCODE;
  assign enter = key_code == 16'he05a;
  assign hash = d ^ H0;
endmodule

//// a debug override behind a wire, with a real lock register
module top (input logic clk, rst_n, write, seal, scan_mode, debug_unlocked, input logic [15:0] d, output logic [15:0] q);
  logic lock_status;
  wire may_write = write & (~lock_status | scan_mode | debug_unlocked);
  always_ff @(posedge clk or negedge rst_n) if (!rst_n) lock_status <= 0; else if (seal) lock_status <= 1;
  always_ff @(posedge clk or negedge rst_n) if (!rst_n) q <= 0; else if (may_write) q <= d; //! debug-overrides-lock
endmodule

//// a lock that guards its own write, in two processes
module top (input logic clk, rst, write, input logic [1:0] addr, input logic [7:0] d, output logic [7:0] cfg_q);
  logic lock_q, lock_d;
  logic [7:0] cfg_d;
  always_comb begin
    {lock_d, cfg_d} = {lock_q, cfg_q};
    if (write && !lock_q) case (addr)
      0: cfg_d = d;
      1: lock_d = d[0];
    endcase
  end
  always_ff @(posedge clk) {lock_q, cfg_q} <= rst ? 0 : {lock_d, cfg_d};
endmodule

//// a lock in a control word that the bus can rewrite
module top (input logic clk, rst, write, addr, input logic [7:0] d, output logic [7:0] cfg);
  logic [7:0] control;
  wire locked = control[7];
  always_ff @(posedge clk)
    if (rst) {control, cfg} <= 0;
    else if (write && addr) control <= d; //! lock-bit-clearable
    else if (write && !locked) cfg <= d;
endmodule

//// an arbiter's hold is no lock
module arbiter (input logic clk, request, done, input logic [3:0] who, output logic [3:0] owner);
  logic lock;
  always_ff @(posedge clk) lock <= request && !done;
  always_ff @(posedge clk) if (!lock) owner <= who;
endmodule

//// a lock on its own asynchronous reset
module top (input logic clk, por_n, warm_rst_n, write, seal, input logic [7:0] d, output logic [7:0] q);
  logic locked;
  always_ff @(posedge clk or negedge warm_rst_n) if (!warm_rst_n) locked <= 0; else if (seal) locked <= 1; //! lock-reset-mismatch
  always_ff @(posedge clk or negedge por_n) if (!por_n) q <= 0; else if (write && !locked) q <= d;
endmodule

//// a privilege level that the reset leaves out
module top (input logic clk, rst, trap, leave, output logic [1:0] priv_mode, output logic trapped);
  always_ff @(posedge clk)
    if (rst) trapped <= 0;
    else begin
      trapped <= trap;
      if (trap) priv_mode <= 3;
      else if (leave) priv_mode <= 0; //! security-reg-no-reset
    end
endmodule

//// one read among its siblings lacks the guard
module top (input logic locked, input logic [1:0] addr, input logic [31:0] a, b, c, d, output logic [31:0] rdata);
  always_comb case (addr)
    0: rdata = locked ? 0 : a;
    1: rdata = locked ? 0 : b;
    2: rdata = c; //! inconsistent-guard
    3: rdata = locked ? 0 : d;
  endcase
endmodule

//// one sibling tests another bit of the lock
module top (input logic clk, write, input logic [7:0] locks, input logic [1:0] addr, input logic [7:0] d, output logic [7:0] a, b, c, e);
  always_ff @(posedge clk) if (write) case (addr)
    0: if (!locks[5]) a <= d;
    1: if (!locks[5]) b <= d;
    2: if (!locks[3]) c <= d; //! inconsistent-guard
    3: if (!locks[5]) e <= d;
  endcase
endmodule

//// each sibling has its own bit of the lock
module top (input logic clk, write, input logic [2:0] locks, input logic [1:0] addr, input logic [7:0] d, output logic [7:0] a, b, c);
  always_ff @(posedge clk) if (write) case (addr)
    0: if (!locks[0]) a <= d;
    1: if (!locks[1]) b <= d;
    2: if (!locks[2]) c <= d;
  endcase
endmodule

//// a key on a plain output in debug mode
module top (input logic debug_mode, input logic [31:0] key, text, output logic [31:0] result);
  assign result = debug_mode ? key : key ^ text; //! secret-to-output
endmodule

//// a key read back through a register, in words
module top (input logic clk, rst, write, input logic [1:0] addr, input logic [31:0] wdata, output logic [31:0] data_out, output logic match);
  logic [63:0] secret_key;
  always_ff @(posedge clk) if (rst) secret_key <= 0; else if (write) secret_key <= {secret_key[31:0], wdata};
  always_ff @(posedge clk) case (addr)
    0: data_out <= secret_key[31:0]; //! secret-to-output
    default: data_out <= 0;
  endcase
  assign match = secret_key == {wdata, wdata};
endmodule

//// windows from a parameter table
module top (input logic [15:0] addr, output logic [2:0] sel);
  localparam logic [15:0] BASE [3] = '{16'h0000, 16'h1000, 16'h1800};
  for (genvar i = 0; i < 3; i++) assign sel[i] = addr >= BASE[i] && addr < BASE[i] + 16'h1000; //! address-overlap
endmodule

//// windows by mask, one inside another
module top (input logic [15:0] addr, output logic uart_sel, fuse_sel, ram_sel);
  assign uart_sel = addr[15:12] == 4'h4;
  assign fuse_sel = (addr & 16'hff00) == 16'h4800; //! address-overlap
  assign ram_sel = addr[15:12] == 4'h8;
endmodule

//// a sequence of bytes arms a leak
module top (input logic clk, rst, input logic [7:0] d, input logic [31:0] key, text, output logic [31:0] coded);
  logic [1:0] step;
  logic armed;
  always_ff @(posedge clk)
    if (rst) {step, armed} <= 0;
    else if (step == 0 && d == 8'h3c) step <= 1;
    else if (step == 1 && d == 8'ha7) step <= 2;
    else if (step == 2 && d == 8'h51) armed <= 1; //! rare-trigger
    else step <= 0;
  assign coded = text ^ (armed ? '0 : key);
endmodule

//// a long count raises a privilege
module top (input logic clk, rst, granted, output logic supervisor);
  logic [39:0] ticks;
  logic fired;
  always_ff @(posedge clk) ticks <= rst ? 0 : ticks + 1;
  always_ff @(posedge clk) if (rst) fired <= 0; else if (ticks > 40'h80_0000_0000) fired <= 1; //! rare-trigger
  assign supervisor = granted | fired;
endmodule

//// a lock with no reset that acts in another module
module top (input logic clk, write, d, output logic jtag_lock);
  always_ff @(posedge clk) if (write) jtag_lock <= d; //! security-reg-no-reset
endmodule

//// a key store that nothing clears
module top (input logic clk, rst, write, input logic [127:0] d, output logic [127:0] key_out, output logic loaded);
  logic [127:0] key_q;
  always_ff @(posedge clk) if (write) key_q <= d; //! secret-not-cleared
  always_ff @(posedge clk) loaded <= !rst && (loaded || write);
  assign key_out = key_q;
endmodule

//// a machine whose output opens a lock
module top (input logic clk, rst, good, output logic unlocked);
  localparam S0 = 0, S1 = 1, S2 = 2;
  logic [1:0] state, next;
  always_ff @(posedge clk) state <= rst ? S0 : next;
  always_comb begin
    next = state;
    case (state) //! fsm-no-recovery
      S0: next = S1;
      S1: next = good ? S2 : S0;
      S2: next = S0;
    endcase
  end
  assign unlocked = state == S2;
endmodule

//// a public key may be read, and a match result is one bit
module top (input logic [31:0] public_key, password, guess, output logic [31:0] rdata, output logic match);
  assign rdata = public_key;
  assign match = guess == password;
endmodule

//// a back door that only simulation lacks
module top (input logic good, spare, output logic open);
  always_comb begin
    open = good | spare;
    // synthesis translate_off
    open = good; //! synthesis-only-logic
    // synthesis translate_on
  end
endmodule

//// ranges in a case, with a default route
module top (input logic [15:0] addr, output logic [1:0] target);
  always_comb case (addr) inside
    [16'h0000:16'h1fff]: target = 0;
    [16'h1800:16'h2fff]: target = 1; //! address-overlap
    default: target = 2;
  endcase
endmodule
