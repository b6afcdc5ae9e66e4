// A wrapper that gives a pipeline few enough pins to place and route. A shift
// register collects a row, a word in each cycle, and a multiplexer selects one
// output word. Every input and output of the pipeline stays in use, and every
// path through it starts and ends at a register.

`default_nettype none

module top #(
    parameter INPUTS = 1, OUTPUTS = 1, INPUT_BITS = 32, OUTPUT_BITS = 32
) (
    input  wire clk,
    input  wire rst,
    input  wire in_valid,
    output reg  in_ready,
    input  wire [INPUT_BITS-1:0] in_word,
    output reg  out_valid,
    input  wire out_ready,
    input  wire [$clog2(OUTPUTS + 1)-1:0] out_index,
    output reg  [OUTPUT_BITS-1:0] out_word,
    output reg  [$clog2(OUTPUTS + 1)-1:0] out_class
);
    reg model_rst, model_in_valid, model_out_ready;
    reg [INPUTS*INPUT_BITS-1:0] row;
    wire model_in_ready, model_out_valid;
    wire [OUTPUTS*OUTPUT_BITS-1:0] scores;
    wire [$clog2(OUTPUTS + 1)-1:0] model_class;

    model #(.INPUT_BITS(INPUT_BITS), .OUTPUT_BITS(OUTPUT_BITS)) network (
        .clk(clk), .rst(model_rst),
        .in_valid(model_in_valid), .in_ready(model_in_ready), .in_data(row),
`ifdef HAS_CLASS
        .out_class(model_class),
`endif
        .out_valid(model_out_valid), .out_ready(model_out_ready), .out_data(scores)
    );

    always @(posedge clk) begin
        {model_rst, model_in_valid, model_out_ready} <= {rst, in_valid, out_ready};
        {in_ready, out_valid, out_class} <= {model_in_ready, model_out_valid, model_class};
        row <= {in_word, row} >> INPUT_BITS;
        out_word <= scores[out_index*OUTPUT_BITS +: OUTPUT_BITS];
    end
endmodule

`default_nettype wire
