//! A query over a million rows, with the data going in and out by column.
//!
//! `cargo run --release -p lockstep-executor --example query`

use std::error::Error;

use lockstep_executor::{Event, Instance, Loaded, Settings};

const SOURCE: &str = "
record Sale { shop = 0, price = 0, returned = false }
record Total { shop = 0, revenue = 0 }
state totals: list of Total by shop
input day = message { tax: number, sales: list of Sale }
view best = max(total.revenue for total in totals)

on day {
  for sale in day.sales where !sale.returned {
    require sale.price >= 0
    if !totals.has(sale.shop) { totals.add(Total { shop: sale.shop }) }
    totals[sale.shop].revenue = totals[sale.shop].revenue + sale.price * (1 + day.tax)
  }
}";

/// Each shop with its revenue, and the best revenue.
type Answer = (Vec<(u32, f64)>, f64);

fn revenues(shops: &[u32], prices: &[f64], returned: &[bool]) -> Result<Answer, Box<dyn Error>> {
    let loaded = Loaded::from_source(SOURCE)?;
    let mut instance = Instance::new(&loaded, Settings::default());
    let event = Event::new("day")
        .set("tax", 0.25)
        .column("sales", "shop", shops)
        .column("sales", "price", prices)
        .column("sales", "returned", returned);
    if let Some(fault) = instance.deliver(&event)?.fault {
        let (line, column) = fault.at.line_and_column(SOURCE);
        return Err(format!("{line}:{column}: the fault `{}`", fault.kind.name()).into());
    }
    let shops = instance.column::<u32>("totals", "shop")?;
    let revenues = instance.column::<f64>("totals", "revenue")?;
    Ok((shops.into_iter().zip(revenues).collect(), instance.get("best")?))
}

fn main() -> Result<(), Box<dyn Error>> {
    let rows = 0..1_000_000_u32;
    let shops: Vec<u32> = rows.clone().map(|row| row * 7 % 5 + 100).collect();
    let prices: Vec<f64> = rows.clone().map(|row| f64::from(row % 1000) / 4.0).collect();
    let returned: Vec<bool> = rows.map(|row| row % 11 == 0).collect();
    let (totals, best) = revenues(&shops, &prices, &returned)?;
    for (shop, revenue) in totals {
        println!("shop {shop}: {revenue}{}", if revenue == best { ", the best" } else { "" });
    }
    Ok(())
}

#[test]
fn sums_each_shop_and_places_a_fault() {
    let answer = revenues(&[9, 2, 9, 2], &[4.0, 8.0, 40.0, 100.0], &[false, false, false, true]);
    assert_eq!(answer.unwrap(), (vec![(2, 10.0), (9, 55.0)], 55.0));
    let fault = revenues(&[1], &[-1.0], &[false]).unwrap_err();
    assert_eq!(fault.to_string(), "10:5: the fault `limit`");
}
