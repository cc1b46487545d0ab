import type { VendorSpec } from '../../domain/config.js';
import type { Market } from '../../domain/markets/types.js';
import type { HttpContext } from '../../platform/http/context.js';
import { alpacaVendor } from '../alpaca/vendor.js';
import { dartVendor } from '../dart/vendor.js';
import { edgarVendor } from '../edgar/vendor.js';
import { kisVendor } from '../kis/vendor.js';
import { naverVendor } from '../naver/vendor.js';
import { rssVendor } from '../rss/vendor.js';
import { yahooVendor } from '../yahoo/vendor.js';
import type { Vendor } from './vendor.js';

/** Never throws and calls nobody. `live` is `broker.live`: a pair of KIS keys opens only the real or the paper host. */
export function vendorFor(spec: VendorSpec, market: Market, http: HttpContext, { live } = { live: false }): Vendor {
  switch (spec.source) {
    case 'yahoo':
      return yahooVendor(spec.baseUrl, market, http);
    case 'alpaca':
      return alpacaVendor({ live, baseUrl: spec.baseUrl }, market, http);
    case 'kis':
      return kisVendor({ real: live, baseUrl: spec.baseUrl }, market, http);
    case 'edgar':
      return edgarVendor(spec, market, http);
    case 'dart':
      return dartVendor(spec.baseUrl, market, http);
    case 'naver':
      return naverVendor(spec.baseUrl, market, http);
    case 'rss':
      return rssVendor(spec.url, http);
  }
}
